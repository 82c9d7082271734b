import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

/** Call sites and guards that change after code has relied on them, and handles that are never constants. */
// reaches: invalidations deoptimizations
public class RetargetedSites {
    static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    static final MethodHandle ADD = find("add", methodType(int.class, int.class, int.class));
    static final MethodHandle IS_SMALL = find("isSmall", methodType(boolean.class, int.class));

    static final MutableCallSite SITE = new MutableCallSite(adding(1)) {
        final MethodHandle target = adding(-1); // only a namesake
    };
    static final MutableCallSite STOP = new MutableCallSite(MethodHandles.constant(boolean.class, false));
    static final VolatileCallSite VOLATILE_SITE = new VolatileCallSite(adding(2));
    static final SwitchPoint POINT = new SwitchPoint();
    static final MethodHandle CALL = SITE.dynamicInvoker(), IS_STOPPED = STOP.dynamicInvoker();
    static final MethodHandle VOLATILE_CALL = VOLATILE_SITE.dynamicInvoker();
    static final MethodHandle SWITCHED = POINT.guardWithTest(adding(10), adding(20));
    // These two share their forms, and at first go opposite ways.
    static final MethodHandle FIRST = MethodHandles.guardWithTest(IS_SMALL, adding(100), adding(200));
    static final MethodHandle SECOND = MethodHandles.guardWithTest(IS_SMALL, adding(300), adding(400));

    static int add(int x, int y) { return x + y; }
    static boolean isSmall(int x) { return x < 1000; }

    static MethodHandle find(String name, MethodType type) {
        try {
            return LOOKUP.findStatic(RetargetedSites.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static MethodHandle adding(int amount) { return MethodHandles.insertArguments(ADD, 0, amount); }

    static int all(int x) throws Throwable {
        int sum = (int) CALL.invokeExact(x) + (int) VOLATILE_CALL.invokeExact(x) + (int) SWITCHED.invokeExact(x);
        return sum + (int) FIRST.invokeExact(x) + (int) SECOND.invokeExact(1500 - x);
    }

    /** The frame that retargets is itself compiled for the old target. */
    static long retargetingLoop(int count, MethodHandle next) throws Throwable {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            SITE.setTarget(i < count - 5 ? SITE.getTarget() : next);
            sum += (int) CALL.invokeExact(i);
        }
        return sum;
    }

    static boolean seesItsOwnChange(MethodHandle first, MethodHandle second) {
        MutableCallSite site = new MutableCallSite(first);
        site.setTarget(second);
        return site.getTarget() == second;
    }

    interface Named { default int size() { return 1; } }
    static abstract class Base implements Named { int weight() { return 2; } final int fixed() { return 3; } }
    static class Light extends Base {}
    static class Heavy extends Base { public int size() { return 4; } int weight() { return 5; } }

    static String callEach(List<MethodHandle> handles, Object receiver) {
        StringBuilder results = new StringBuilder();
        for (MethodHandle handle : handles) {
            try {
                results.append((int) handle.invokeExact(receiver));
            } catch (Throwable e) {
                results.append(e.getClass().getSimpleName());
            }
        }
        return results.toString();
    }

    static void selectByReceiver() throws Throwable {
        MethodType type = methodType(int.class);
        Object[] receivers = {new Light(), new Heavy(), "text", null};
        int hash = 0;
        for (int round = 0; round < 12; round++) {
            // New handles each time, since the library makes a constant of one that is called often.
            List<MethodHandle> handles = new ArrayList<>(List.of(
                LOOKUP.findVirtual(Named.class, "size", type), LOOKUP.findVirtual(Base.class, "size", type),
                LOOKUP.findVirtual(Base.class, "weight", type), LOOKUP.findVirtual(Base.class, "fixed", type),
                LOOKUP.findVirtual(CharSequence.class, "length", type)));
            handles.replaceAll(handle -> handle.asType(methodType(int.class, Object.class)));
            for (int i = 0; i < 40; i++) hash = 31 * hash + callEach(handles, receivers[i % (round < 8 ? 2 : 4)]).hashCode();
        }
        System.out.println(hash);
    }

    public static void main(String[] args) throws Throwable {
        for (int round = 0; round < 10; round++) {
            long sum = 0;
            for (int i = 0; i < 400; i++) sum += all(round < 5 ? i : 4 * i);
            System.out.println(sum + " " + retargetingLoop(400, adding(7 * round)));
            if (round == 2) SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
            if (round == 3) VOLATILE_SITE.setTarget(adding(-9));
        }

        int seen = 0;
        for (int i = 0; i < 3000; i++) seen += seesItsOwnChange(FIRST, SECOND) ? 1 : 0;
        System.out.println(seen);

        Thread spinner = new Thread(() -> {
            try {
                while (!(boolean) IS_STOPPED.invokeExact()) Thread.onSpinWait();
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        });
        spinner.start();
        Thread.sleep(100);
        STOP.setTarget(MethodHandles.constant(boolean.class, true));
        MutableCallSite.syncAll(new MutableCallSite[] {STOP});
        spinner.join();
        selectByReceiver();
    }
}
