import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

/** Reflection on caller-sensitive methods, its frames, and names and arrays that it must refuse. */
public class ReflectiveCalls {
    private static int secret = 7;

    static void show(Callable<Object> call) {
        try {
            System.out.println(call.call());
        } catch (Throwable t) {
            System.out.println(t);
        }
    }

    static int depth() { return new Throwable().getStackTrace().length; }

    static Class<?> caller() { return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }

    public static void main(String[] args) throws Exception {
        Method forName = Class.class.getMethod("forName", String.class), depth = ReflectiveCalls.class.getDeclaredMethod("depth");
        show(() -> forName.invoke(null, "ReflectiveCalls"));
        show(() -> forName.invoke(null));
        show(() -> Method.class.getMethod("invoke", Object.class, Object[].class).invoke(forName, null, new Object[] {"ReflectiveCalls"}));
        show(() -> Field.class.getMethod("get", Object.class).invoke(ReflectiveCalls.class.getDeclaredField("secret"), (Object) null));
        show(() -> ((MethodHandles.Lookup) MethodHandles.class.getMethod("lookup").invoke(null)).lookupClass());
        show(() -> (int) depth.invoke(null) - depth());
        show(() -> ReflectiveCalls.class.getDeclaredMethod("caller").invoke(null));

        for (String name : List.of("int", "[I", "[V", "[L;", "[", "", "a..b", "java/lang/String", "[Ljava.lang.String", "Ljava.lang.String;")) {
            show(() -> Class.forName(name));
        }
        show(() -> Array.newInstance(void.class, 1));
        show(() -> Array.newInstance(int.class, new int[0]));
        show(() -> Array.newInstance(int[].class, new int[255]));
        show(() -> Array.newInstance(int.class, 0, -2));

        show(() -> Class.forName("Locked", false, new ClassLoader() {
            @Override public Class<?> loadClass(String name) throws ClassNotFoundException {
                throw new ClassNotFoundException("locked: " + Thread.holdsLock(this));
            }
        }));
        byte[] library = Object.class.getResourceAsStream("Runnable.class").readAllBytes();
        try {
            new ClassLoader() {{ defineClass(null, library, 0, library.length); }};
        } catch (SecurityException e) {
            System.out.println(e.getMessage().replaceAll(".* tried", "tried"));
        }
    }
}
