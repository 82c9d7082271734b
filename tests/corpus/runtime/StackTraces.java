import java.lang.StackWalker.Option;
import java.util.List;

/** Frames, line numbers, causes and the stack walker, through constructors, initialisers, lambdas and reflection. */
public class StackTraces {
    static class Custom extends RuntimeException {
        Custom(String message, Throwable cause) { super(message, cause); }
    }

    static class Traceless extends RuntimeException {
        Traceless() { super("traceless", null, false, false); }
    }

    static class Broken {
        static int value = recurse(1);
    }

    StackTraces() {
        recurse(2);
    }

    static int recurse(int depth) {
        if (depth == 0) {
            throw new Custom("bottom", null);
        }
        return 1
                + recurse(depth - 1);
    }

    static void print(Throwable t) {
        for (; t != null; t = t.getCause()) {
            System.out.println(t);
            for (StackTraceElement frame : t.getStackTrace()) {
                // Which frames reflection has is the VM's choice.
                if (!frame.getClassName().startsWith("jdk.internal.reflect.")) System.out.println("  " + frame);
            }
        }
    }

    static void attempt(java.util.concurrent.Callable<?> action) {
        try {
            action.call();
        } catch (Throwable t) {
            print(t);
        }
    }

    static Class<?> caller() {
        return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    static List<String> walk(int depth) {
        if (depth > 0) return walk(depth - 1);
        return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).walk(frames -> frames.map(f -> f.getMethodName() + f.getDescriptor() + f.getLineNumber()).toList());
    }

    public static void main(String[] args) throws Exception {
        attempt(StackTraces::new);
        attempt(() -> Broken.value);
        attempt(() -> StackTraces.class.getDeclaredMethod("recurse", int.class).invoke(null, 1));
        attempt(() -> List.of(1).get(2));
        attempt(() -> { System.arraycopy(args, 0, args, 0, 1); return null; });
        attempt(() -> { throw new Traceless(); });
        attempt(() -> {
            try {
                return 1 / args.length;
            } catch (ArithmeticException e) {
                throw (Custom) new Custom("wrapped", e).fillInStackTrace();
            }
        });
        try {
            recurse(2000);
        } catch (Custom e) {
            System.out.println(e.getStackTrace().length);
        }
        Custom outer = new Custom("outer", new Custom("inner", null));
        outer.addSuppressed(new Custom("suppressed", outer));
        outer.printStackTrace(System.out);

        System.out.println(List.of(Thread.currentThread().getStackTrace()));
        System.out.println(walk(40));
        System.out.println(new Object() { Class<?> ask() { return caller(); } }.ask());
    }
}
