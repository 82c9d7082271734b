import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.*;

/** Direct method handles of every kind, their adapters, and call sites that change. */
public class MethodHandleCalls {
    static int total;
    long field = 5;

    static int add(int a, int b) { return a + b; }
    static boolean positive(int a) { return a > 0; }
    private String secret(double d) { return "secret" + d; }
    public String toString() { return "overridden"; }
    public int hashCode() { return 255; }

    static final Lookup LOOKUP = lookup();
    static final MutableCallSite SITE = new MutableCallSite(constant(int.class, 1));
    static final MethodHandle DYNAMIC = SITE.dynamicInvoker();

    interface Action { Object run() throws Throwable; }

    static void show(Action action) {
        try {
            System.out.println(action.run());
        } catch (Throwable t) {
            System.out.println(t instanceof ReflectiveOperationException ? t.getClass() : t);
        }
    }

    static int poll() throws Throwable { return (int) DYNAMIC.invokeExact(); }

    public static void main(String[] args) throws Throwable {
        Class<?> self = MethodHandleCalls.class;
        MethodHandleCalls object = new MethodHandleCalls();
        MethodHandle add = LOOKUP.findStatic(self, "add", methodType(int.class, int.class, int.class));
        show(() -> (int) add.invokeExact(2, 3));
        show(() -> (long) add.invokeExact(2, 3));
        show(() -> (double) add.invoke((byte) 2, Integer.valueOf(3)));
        show(() -> add.invokeWithArguments(List.of(4, 'a')));
        show(() -> add.invoke("a", 1));
        show(() -> LOOKUP.findVirtual(Object.class, "toString", methodType(String.class)).invoke(object));
        show(() -> LOOKUP.findSpecial(Object.class, "toString", methodType(String.class), self).invoke(object));
        show(() -> LOOKUP.findVirtual(self, "secret", methodType(String.class, double.class)).bindTo(object).invoke(1));
        show(() -> LOOKUP.findVirtual(List.class, "size", methodType(int.class)).invoke(List.of(1, 2)));
        show(() -> LOOKUP.findConstructor(StringBuilder.class, methodType(void.class, String.class)).invoke("built"));
        show(() -> LOOKUP.findStatic(Arrays.class, "asList", methodType(List.class, Object[].class)).invoke(1, "two", 3.0));
        show(() -> { LOOKUP.findSetter(self, "field", long.class).invoke(object, 9); return LOOKUP.findGetter(self, "field", long.class).invoke(object); });
        show(() -> { LOOKUP.findStaticSetter(self, "total", int.class).invokeExact(8); return total; });
        show(() -> LOOKUP.unreflect(String.class.getMethod("length")).invoke("four"));
        show(() -> LOOKUP.revealDirect(add));
        show(() -> LOOKUP.findStatic(self, "absent", methodType(void.class)));
        show(() -> LOOKUP.findVirtual(self, "add", add.type()));
        show(() -> publicLookup().findStatic(self, "add", add.type()));

        MethodHandle plusTen = insertArguments(add, 0, 10), twice = permuteArguments(add, plusTen.type(), 0, 0);
        MethodHandle positive = LOOKUP.findStatic(self, "positive", methodType(boolean.class, int.class));
        MethodHandle choice = guardWithTest(positive, filterReturnValue(plusTen, twice), foldArguments(add, twice));
        show(() -> choice.invoke(1) + " " + choice.invoke(-1));
        show(() -> add.asSpreader(int[].class, 2).invoke(new int[] {20, 22}));
        MethodHandle element = arrayElementGetter(int[].class);
        show(() -> catchException(element, RuntimeException.class, dropArguments(constant(int.class, -1), 0, RuntimeException.class)).invoke(new int[0], 0));
        show(() -> countedLoop(constant(int.class, 100), constant(int.class, 0), add).invoke());
        show(() -> (int) exactInvoker(add.type()).invokeExact(add, 6, 7));

        long sum = 0;
        for (int i = 0; i < 6000; i++) {
            if (i == 5000) SITE.setTarget(insertArguments(add, 0, 500, 500));
            sum += poll() + (int) choice.invokeExact(i - 100);
        }
        System.out.println(sum);
    }
}
