import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.module.*;
import java.util.*;
import java.util.stream.Collectors;

/** Linking between named modules, whose reads and exports grow while the program runs. */
public class ModuleAccess {
    static class Loader extends ClassLoader {
        int count;

        Class<?> define(String name, ClassDesc superclass, ClassDesc used) {
            byte[] bytes = ClassFile.of().build(ClassDesc.of(name), type -> type.withSuperclass(superclass)
                    .withMethodBody(CLASS_INIT_NAME, MTD_void, ClassFile.ACC_STATIC, c -> c.ldc(used).pop().return_()));
            return defineClass(name, bytes, 0, bytes.length);
        }

        void use(String from, ClassDesc superclass, ClassDesc used) throws Exception {
            try {
                Class.forName(define(from + ".User" + count++, superclass, used).getName(), true, this);
                System.out.println(from + " uses " + used.displayName());
            } catch (IllegalAccessError e) {
                System.out.println(e.getMessage().replaceAll(".* because ", "").replaceAll(" @0x\\w+", ""));
            }
        }
    }

    static ModuleReference module(String name) {
        return new ModuleReference(ModuleDescriptor.newModule(name).packages(Set.of(name)).build(), null) {
            public ModuleReader open() { throw new UnsupportedOperationException(); }
        };
    }

    public static void main(String[] args) throws Exception {
        var modules = Set.of("a", "b").stream().collect(Collectors.toMap(name -> name, ModuleAccess::module));
        ModuleFinder finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.ofNullable(modules.get(name)); }
            public Set<ModuleReference> findAll() { return Set.copyOf(modules.values()); }
        };
        Loader loader = new Loader();
        var configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), modules.keySet());
        var controller = ModuleLayer.defineModules(configuration, List.of(ModuleLayer.boot()), name -> loader);
        Module a = controller.layer().findModule("a").get(), b = controller.layer().findModule("b").get();
        ClassDesc shared = loader.define("b.Shared", CD_Object, CD_Object).describeConstable().get();

        for (int step = 0; step < 4; step++) {
            if (step == 1) controller.addReads(a, b);
            if (step == 2) controller.addExports(b, "b", a);
            if (step == 3) controller.addReads(a, ModuleAccess.class.getModule());
            loader.use("a", CD_Object, shared.arrayType());
            loader.use("a", shared, CD_List);
            loader.use("a", CD_Object, ClassDesc.of("ModuleAccess"));
            loader.use("unnamed", CD_Object, shared);
        }
        loader.use("b", CD_Object, shared);
        loader.use("b", CD_Object, ClassDesc.of("java.sql.Date"));
    }
}
