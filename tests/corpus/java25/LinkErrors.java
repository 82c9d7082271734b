import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.util.function.*;

/** Classes that do not fit together, assembled at run time: which error each gives, and that it waits for its instruction. */
public class LinkErrors {
    public static class Target {
        public int instanceField;
        public static int staticField;
        public static final Object FINAL = new Object();
        private static int secret;
        public Target() {}
        public void instanceMethod() {}
        public static void staticMethod() {}
        public final void sealedMethod() {}
        protected static void guarded() {}
    }

    public interface Left { default void both() {} }
    public interface Right { default void both() {} }
    public sealed interface Closed permits Permitted {}
    public static final class Permitted implements Closed {}
    static class Hidden {}

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static final ClassDesc SELF = ClassDesc.of("Generated"), TARGET = nested("Target"), RUNNABLE = ClassDesc.of("java.lang.Runnable");
    static int bootstraps;

    static ClassDesc nested(String name) { return ClassDesc.of("LinkErrors$" + name); }

    public static CallSite failing(MethodHandles.Lookup lookup, String name, MethodType type) {
        throw new IllegalStateException("bootstrap " + ++bootstraps);
    }

    static void check(String name, ClassDesc superclass, Consumer<ClassBuilder> shape, Consumer<CodeBuilder> body) {
        // Without stack maps the builder passes code that does not verify; version 49 needs none.
        boolean old = !name.startsWith("new ");
        byte[] bytes = ClassFile.of(old ? StackMapsOption.DROP_STACK_MAPS : StackMapsOption.GENERATE_STACK_MAPS).build(SELF, type -> shape.accept(type
                .withVersion(old ? JAVA_5_VERSION : JAVA_25_VERSION, 0).withFlags(ACC_PUBLIC | ACC_SUPER).withSuperclass(superclass)
                .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, c -> c.aload(0).invokespecial(superclass, INIT_NAME, MTD_void).return_())
                .withMethodBody("test", MethodTypeDesc.of(CD_void, CD_boolean), ACC_PUBLIC, c -> c.iload(1).ifThen(body::accept).return_())));
        String stage = "define";
        try {
            Class<?> type = new Loader().define(bytes);
            stage = "link";
            Object instance = type.getConstructor().newInstance();
            var test = type.getMethod("test", boolean.class);
            stage = "skip";
            for (int i = 0; i < 300; i++) test.invoke(instance, false);
            System.out.print(name + ":");
            for (int i = 0; i < 2; i++) {
                try {
                    test.invoke(instance, true);
                    System.out.print(" ran");
                } catch (java.lang.reflect.InvocationTargetException e) {
                    System.out.print(" " + e.getCause().getClass().getSimpleName());
                }
            }
            System.out.println();
        } catch (Throwable t) {
            System.out.println(name + ": " + t.getClass().getSimpleName() + " at " + stage);
        }
    }

    static void code(String name, Consumer<CodeBuilder> body) { check(name, CD_Object, type -> {}, body); }

    static void shape(String name, ClassDesc superclass, Consumer<ClassBuilder> shape) { check(name, superclass, shape, c -> c.nop()); }

    public static void main(String[] args) {
        code("sound", c -> c.invokestatic(TARGET, "staticMethod", MTD_void));
        code("no class", c -> c.new_(ClassDesc.of("Absent")).pop());
        code("no element class", c -> c.iconst_1().anewarray(ClassDesc.of("Absent")).pop());
        code("cast of null to no class", c -> c.aconst_null().checkcast(ClassDesc.of("Absent")).instanceOf(ClassDesc.of("Absent")).pop());
        code("no field", c -> c.getstatic(TARGET, "staticField", CD_long).pop2());
        code("no method", c -> c.invokestatic(TARGET, "absent", MTD_void));
        code("no method, null receiver", c -> c.aconst_null().invokevirtual(TARGET, "absent", MTD_void));
        code("static as instance field", c -> c.aconst_null().getfield(TARGET, "staticField", CD_int).pop());
        code("instance as static field", c -> c.getstatic(TARGET, "instanceField", CD_int).pop());
        // With a null receiver, HotSpot's second attempt would throw NullPointerException, against JVMS 5.4.3.
        code("static as instance method", c -> c.new_(TARGET).dup().invokespecial(TARGET, INIT_NAME, MTD_void).invokevirtual(TARGET, "staticMethod", MTD_void));
        code("instance as static method", c -> c.invokestatic(TARGET, "instanceMethod", MTD_void));
        code("class as interface", c -> c.aconst_null().invokeinterface(TARGET, "instanceMethod", MTD_void));
        code("interface as class", c -> c.aconst_null().invokevirtual(RUNNABLE, "run", MTD_void));
        code("interface not implemented", c -> c.aload(0).invokeinterface(RUNNABLE, "run", MTD_void));
        code("private field", c -> c.getstatic(TARGET, "secret", CD_int).pop());
        code("protected method", c -> c.invokestatic(TARGET, "guarded", MTD_void));
        code("final field", c -> c.aconst_null().putstatic(TARGET, "FINAL", CD_Object));
        code("package class", c -> c.ldc(nested("Hidden")).pop());
        code("unexported class", c -> c.ldc(ClassDesc.of("jdk.internal.misc.Unsafe")).pop());
        code("abstract class", c -> c.new_(ClassDesc.of("java.lang.Number")).pop());
        code("unowned monitor", c -> c.aload(0).monitorexit());
        code("new failing bootstrap", c -> c.invokedynamic(DynamicCallSiteDesc.of(ofCallsiteBootstrap(ClassDesc.of("LinkErrors"), "failing", CD_CallSite), MTD_void)));
        System.out.println(bootstraps);

        Consumer<CodeBuilder> callRun = c -> c.aload(0).invokeinterface(RUNNABLE, "run", MTD_void);
        check("abstract method", CD_Object, type -> type.withInterfaceSymbols(RUNNABLE), callRun);
        check("package implementation", CD_Object, type -> type.withInterfaceSymbols(RUNNABLE).withMethodBody("run", MTD_void, 0, CodeBuilder::return_), callRun);
        check("unbound native", CD_Object, type -> type.withInterfaceSymbols(RUNNABLE).withMethod("run", MTD_void, ACC_PUBLIC | ACC_NATIVE, m -> {}), callRun);
        check("new conflicting defaults", CD_Object, type -> type.withInterfaceSymbols(nested("Left"), nested("Right")), c -> c.aload(0).invokevirtual(SELF, "both", MTD_void));
        shape("final superclass", CD_String, type -> {});
        shape("interface as superclass", RUNNABLE, type -> {});
        shape("class as superinterface", CD_Object, type -> type.withInterfaceSymbols(TARGET));
        shape("own superclass", SELF, type -> {});
        shape("package superclass", nested("Hidden"), type -> {});
        shape("sealed interface", CD_Object, type -> type.withInterfaceSymbols(nested("Closed")));
        shape("final method", TARGET, type -> type.withMethodBody("sealedMethod", MTD_void, ACC_PUBLIC, CodeBuilder::return_));
        shape("duplicate field", CD_Object, type -> type.withField("f", CD_int, 0).withField("f", CD_int, 0));

        code("int as reference", c -> c.iconst_1().athrow());
        code("float as int", c -> c.fconst_1().istore(1));
        code("half a long", c -> c.lconst_1().pop().pop());
        code("unset local", c -> c.aload(2).pop());
        code("wrong receiver", c -> c.aload(0).invokevirtual(TARGET, "instanceMethod", MTD_void));
        code("wrong array", c -> c.iconst_1().newarray(TypeKind.BYTE).iconst_0().laload().pop2());
        code("wrong return", c -> c.iconst_1().ireturn());
        code("uninitialised object", c -> c.new_(TARGET).invokevirtual(TARGET, "instanceMethod", MTD_void));
        code("new wrong receiver", c -> c.ldc("text").getfield(TARGET, "instanceField", CD_int).pop());
        code("new protected clone", c -> c.ldc("text").invokevirtual(CD_Object, "clone", MethodTypeDesc.of(CD_Object)).pop());
    }
}
