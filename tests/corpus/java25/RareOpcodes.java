import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.util.function.*;

/** Bytecode that javac never writes, assembled at run time. Each method maps an int to a long. */
public class RareOpcodes {
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static final ClassDesc SELF = ClassDesc.of("Generated"), HOST = ClassDesc.of("RareOpcodes");
    static final int OLD = ClassFile.JAVA_5_VERSION, NEW = ClassFile.JAVA_25_VERSION;
    static int bootstraps;

    public static long constant(MethodHandles.Lookup lookup, String name, Class<?> type, int argument) {
        return ++bootstraps * 1000L + argument + name.length();
    }

    public static CallSite link(MethodHandles.Lookup lookup, String name, MethodType type, MethodHandle target) {
        bootstraps++;
        return new ConstantCallSite(target.asType(type));
    }

    static void run(String name, int version, Consumer<CodeBuilder> body) throws Exception {
        var maps = version == OLD ? ClassFile.StackMapsOption.DROP_STACK_MAPS : ClassFile.StackMapsOption.GENERATE_STACK_MAPS;
        byte[] bytes = ClassFile.of(maps).build(SELF, type -> type.withVersion(version, 0).withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_SUPER)
                .withInterfaceSymbols(ClassDesc.of("java.util.function.IntToLongFunction"))
                .withField("z", CD_boolean, ClassFile.ACC_STATIC).withField("b", CD_byte, ClassFile.ACC_STATIC)
                .withMethodBody("narrow", MethodTypeDesc.of(CD_byte, CD_int), ClassFile.ACC_STATIC, c -> c.iload(0).ireturn())
                .withMethodBody("truth", MethodTypeDesc.of(CD_boolean, CD_int), ClassFile.ACC_STATIC, c -> c.iload(0).ireturn())
                .withMethodBody(INIT_NAME, MTD_void, ClassFile.ACC_PUBLIC, c -> c.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_())
                .withMethodBody("applyAsLong", MethodTypeDesc.of(CD_long, CD_int), ClassFile.ACC_PUBLIC, body));
        IntToLongFunction function = (IntToLongFunction) new Loader().define(bytes).getConstructor().newInstance();
        long hash = 0;
        for (int i = 0; i < 3000; i++) hash = hash * 31 + function.applyAsLong(i);
        System.out.println(name + " " + function.applyAsLong(2) + " " + function.applyAsLong(389) + " " + hash);
    }

    /** Turns the ints on the stack into the digits of one long, so that their order shows. */
    static void digits(CodeBuilder c, int count) {
        for (int i = 1; i < count; i++) c.bipush(10).imul().iadd();
        c.i2l().lreturn();
    }

    public static void main(String[] args) throws Exception {
        run("swap", NEW, c -> digits(c.nop().iload(1).iconst_2().swap().iconst_3().iconst_4().pop2(), 2));
        run("dup_x1", NEW, c -> digits(c.iload(1).iconst_3().dup_x1(), 3));
        run("dup_x2", NEW, c -> digits(c.iload(1).iconst_3().iconst_4().dup_x2(), 4));
        run("dup2_x1", NEW, c -> digits(c.iload(1).iconst_3().iconst_4().dup2_x1(), 5));
        run("dup2_x2", NEW, c -> digits(c.iload(1).iconst_3().iconst_4().iconst_5().dup2_x2(), 6));
        run("dup2_x2 of ints over a long", NEW, c -> c.iload(1).i2l().iconst_3().iconst_4().dup2_x2().isub().i2l().lmul().lstore(2).isub().i2l().lload(2).ladd().lreturn());
        run("dup2_x2 of a long over ints", NEW, c -> c.iload(1).iconst_3().lconst_1().dup2_x2().l2i().iadd().imul().i2l().lsub().lreturn());
        run("wide", NEW, c -> c.iload(1).istore(300).iinc(300, -1000).iload(300).i2d().dstore(301).fconst_2().fstore(303).aload(0).astore(304).aload(304).pop()
                .dload(301).fload(303).f2d().dmul().d2l().lstore(299).lload(299).lreturn());
        run("narrowing", NEW, c -> digits(c.iload(1).putstatic(SELF, "z", CD_boolean).iload(1).putstatic(SELF, "b", CD_byte)
                .getstatic(SELF, "z", CD_boolean).getstatic(SELF, "b", CD_byte).iload(1).invokestatic(SELF, "truth", MethodTypeDesc.of(CD_boolean, CD_int))
                .iload(1).invokestatic(SELF, "narrow", MethodTypeDesc.of(CD_byte, CD_int))
                .iconst_1().newarray(TypeKind.BOOLEAN).dup().iconst_0().iload(1).bastore().iconst_0().baload(), 5));
        run("comparison values", NEW, c -> digits(c.iload(1).i2l().loadConstant(389L).lcmp().fconst_0().fconst_0().fdiv().fconst_1().fcmpl()
                .dconst_0().dconst_0().ddiv().dconst_1().dcmpg(), 3));
        run("goto_w and a loop on the stack", NEW, c -> {
            Label top = c.newLabel(), end = c.newLabel();
            digits(c.iconst_1().iload(1).bipush(15).iand().labelBinding(top).dup().ifeq(end).dup_x1().iadd().swap().iconst_1().isub()
                    .branch(Opcode.GOTO_W, top).labelBinding(end), 2);
        });
        run("irreducible", NEW, c -> {
            Label a = c.newLabel(), b = c.newLabel();
            c.iload(1).iconst_1().iand().ifeq(b).labelBinding(a).iinc(1, 70).labelBinding(b).iinc(1, 31).iload(1).sipush(3000).if_icmplt(a).iload(1).i2l().lreturn();
        });
        run("unnested monitors", NEW, c -> c.aload(0).monitorenter().ldc("lock").monitorenter().aload(0).monitorexit().aload(0)
                .invokestatic(ClassDesc.of("java.lang.Thread"), "holdsLock", MethodTypeDesc.of(CD_boolean, CD_Object)).ldc("lock").monitorexit().iload(1).iadd().i2l().lreturn());
        run("falling into a handler", NEW, c -> {
            Label start = c.newLabel(), handler = c.newLabel();
            c.labelBinding(start).bipush(100).iload(1).iconst_3().irem().idiv().istore(1).aconst_null().checkcast(CD_Throwable).labelBinding(handler)
                    .instanceOf(CD_Throwable).iload(1).iadd().i2l().lreturn().exceptionCatchAll(start, handler, handler);
        });
        run("subroutines", OLD, c -> {
            Label outer = c.newLabel(), inner = c.newLabel(), skip = c.newLabel();
            c.ldc("kept").astore(4).with(JsrInstruction.of(outer)).aload(4).invokevirtual(CD_String, "length", MethodTypeDesc.of(CD_int)).istore(4)
                    .with(JsrInstruction.of(Opcode.JSR_W, outer)).iload(1).iload(4).iadd().i2l().lreturn()
                    .labelBinding(outer).astore(2).iload(1).iconst_1().iand().ifeq(skip).with(JsrInstruction.of(inner))
                    .labelBinding(skip).iinc(1, 5).with(RetInstruction.of(2))
                    .labelBinding(inner).astore(300).iload(1).iconst_3().imul().istore(1).with(RetInstruction.of(300));
        });

        var reverse = MethodHandleDesc.ofMethod(DirectMethodHandleDesc.Kind.STATIC, CD_Long, "reverse", MethodTypeDesc.of(CD_long, CD_long));
        run("ldc of a handle", NEW, c -> c.ldc(reverse).iload(1).i2l().invokevirtual(CD_MethodHandle, "invokeExact", reverse.invocationType()).lreturn());
        run("ldc of a type", NEW, c -> c.ldc(reverse.invocationType()).invokevirtual(CD_MethodType, "parameterCount", MethodTypeDesc.of(CD_int)).i2l().lreturn());
        var dynamic = DynamicConstantDesc.ofNamed(ofConstantBootstrap(HOST, "constant", CD_long, CD_int), "name", CD_long, 20);
        run("dynamic constant", NEW, c -> c.ldc(dynamic).ldc(dynamic).ladd().lreturn());
        var site = DynamicCallSiteDesc.of(ofCallsiteBootstrap(HOST, "link", CD_CallSite, CD_MethodHandle), "site", MethodTypeDesc.of(CD_long, CD_int), reverse);
        run("call sites", NEW, c -> c.iload(1).invokedynamic(site).iconst_1().invokedynamic(site).lxor().lreturn());
        System.out.println(bootstraps);
    }
}
