import java.lang.invoke.*;

/** A call site that the tests retarget, and calls that compiled code leaves to the runtime. */
public class Sites {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CALL = SITE.dynamicInvoker();
    static Object kept;

    public static int call() throws Throwable {
        return (int) CALL.invokeExact();
    }

    public static void retarget(int result) {
        SITE.setTarget(MethodHandles.constant(int.class, result));
    }

    public static void square() {
        kept = new int[3][3];
    }

    public static boolean holdsLock() {
        return Thread.holdsLock(SITE);
    }
}
