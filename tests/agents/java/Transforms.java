import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.List;
import java.util.jar.JarFile;

/** Two agents' transformers, as classes load and are retransformed. The argument is a JAR with `Booted`. */
public class Transforms {
    record Replacer(String target, String from, String to) implements ClassFileTransformer {
        @Override
        public byte[] transform(Module module, ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] file) {
            if (!target.equals(name)) return null;
            System.out.println("  " + to + " sees " + name + " in " + module.getName() + ", boot " + (loader == null) + ", old " + old);
            if (to.equals("throw")) throw new IllegalStateException();
            return Agent.replace(file, from, to);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Instrumentation first = Agent.ALL.get(0);
        Instrumentation second = Agent.ALL.get(1);
        System.out.println(first.isRedefineClassesSupported() + " " + first.isRetransformClassesSupported());

        // The plain transformers come first, and a retransformation starts from what they made.
        Replacer last = new Replacer("Greeting", "text2", "text3");
        first.addTransformer(last, true);
        first.addTransformer(new Replacer("Greeting", "text0", "text1"));
        second.addTransformer(new Replacer("Greeting", "text1", "throw"));
        second.addTransformer(new Replacer("Greeting", "text1", "text2"));
        System.out.println(Greeting.text());
        first.removeTransformer(last);
        first.retransformClasses(Greeting.class);
        System.out.println(Greeting.text());
        second.addTransformer(new Replacer("Greeting", "text2", "text4"), true);
        first.retransformClasses(Greeting.class);
        System.out.println(Greeting.text());

        first.addTransformer(new Replacer("Spoilt", "\u00ca\u00fe", "no"));
        attempt(() -> Class.forName("Spoilt"));

        // The library's classes: one that is yet to load, and one that every VM has from the start.
        first.addTransformer(new Replacer("java/util/concurrent/Phaser", "phase = ", "stage = "));
        System.out.println(new java.util.concurrent.Phaser().toString().replaceAll(".*\\[", ""));
        Replacer empty = new Replacer("java/util/Optional", "Optional.empty", "Optional.blank");
        first.addTransformer(empty, true);
        first.retransformClasses(java.util.Optional.class, Object.class, String.class, Thread.class);
        System.out.println(java.util.Optional.empty());
        first.removeTransformer(empty);
        first.retransformClasses(java.util.Optional.class);
        System.out.println(java.util.Optional.empty());

        first.appendToBootstrapClassLoaderSearch(new JarFile(arguments[0]));
        System.out.println("booted by " + Class.forName("Booted").getClassLoader());

        Runnable lambda = () -> {};
        for (Class<?> type : List.of(Greeting.class, String.class, int.class, int[].class, lambda.getClass())) {
            System.out.print(first.isModifiableClass(type) + " ");
        }
        attempt(() -> {
            first.retransformClasses(int[].class);
            return null;
        });
        List<?> all = Arrays.asList(first.getAllLoadedClasses());
        System.out.println(all.containsAll(List.of(Greeting.class, String.class, int[].class, lambda.getClass())));
        System.out.println(Arrays.asList(first.getInitiatedClasses(Transforms.class.getClassLoader())).contains(Greeting.class));
        System.out.println(Arrays.asList(first.getInitiatedClasses(null)).contains(Greeting.class));
        System.out.println(first.getObjectSize(new long[101]) - first.getObjectSize(new long[1]));
    }

    static void attempt(java.util.concurrent.Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (Throwable e) {
            System.out.println(e.getClass().getName());
        }
    }
}

class Greeting {
    static String text() { return "text0"; }
}

class Spoilt {}

class Booted {}
