import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.instrument.ClassDefinition;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.function.IntSupplier;

/** New bodies for methods that are hot, inlined, running or reflected, and the changes that are refused. */
public class Redefines {
    static final MethodHandle HANDLE;
    static final Method METHOD;
    static final IntSupplier LAMBDA = Shape0::value;
    static volatile boolean isSpinning;

    static {
        try {
            HANDLE = MethodHandles.lookup().findStatic(Shape0.class, "value", MethodType.methodType(int.class));
            METHOD = Shape0.class.getDeclaredMethod("value");
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int sum(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += Shape0.value();
        return sum;
    }

    static void everyWay(Shape0 shape) throws Throwable {
        int[] sums = new int[7];
        for (int i = 0; i < 600; i++) {
            sums[0] += sum(2);
            sums[1] += shape.getAsInt();
            sums[2] += ((IntSupplier) shape).getAsInt();
            sums[3] += (int) HANDLE.invokeExact();
            sums[4] += (Integer) METHOD.invoke(null);
            sums[5] += LAMBDA.getAsInt();
            sums[6] += new Shape0().side;
        }
        System.out.println(java.util.Arrays.toString(sums) + " " + shape.later().get() + " " + Shape0.made);
        System.out.println(Shape0.class.getAnnotation(Tag.class) + " " + Shape0.class.getDeclaredMethod("value").getAnnotation(Tag.class));
        System.out.println("line " + Shape0.here().getLineNumber());
    }

    static void redefine(String other) {
        try {
            Agent.redefine(Shape0.class, other);
        } catch (Exception | LinkageError e) {
            System.out.println(other + ": " + (e instanceof LinkageError ? e.getClass() : e));
        }
    }

    public static void main(String[] arguments) throws Throwable {
        Shape0 shape = new Shape0() {};
        everyWay(shape);
        redefine("Shape1");
        everyWay(shape);
        redefine("Shape0");
        everyWay(shape);

        // The frame goes on in its old loop, and what that calls is new from the next call on.
        System.out.println("running " + Shape0.loop(i -> {
            if (i == 3000) redefine("Shape1");
        }));
        System.out.println("afresh " + Shape0.loop(i -> {}));

        Thread spinner = new Thread(() -> {
            for (int i = 0; Shape0.value() == 20; i++) {
                if (i == 20_000) isSpinning = true;
            }
        });
        spinner.start();
        while (!isSpinning) Thread.sleep(1);
        redefine("Shape0");
        spinner.join();

        for (String other : new String[] {"Plain1", "Plain2", "Plain3", "Plain4", "Plain5", "Plain6"}) {
            try {
                Agent.ALL.get(0).redefineClasses(Agent.as(Shape0.class, "Shape1"), Agent.as(Plain0.class, other));
            } catch (UnsupportedOperationException e) {
                System.out.println(e.getMessage() + ", and still " + Shape0.value());
            }
        }
        byte[] file = Agent.file("Plain0");
        // `iconst_5, ireturn` becomes `aconst_null, ireturn`.
        for (byte[] bad : new byte[][] {Agent.replace(file, "\u0008\u00ac", "\u0001\u00ac"), Agent.file("Plain1"), new byte[20]}) {
            try {
                Agent.ALL.get(0).redefineClasses(new ClassDefinition(Plain0.class, bad));
            } catch (LinkageError e) {
                System.out.println(e.getClass() + ", and still " + new Plain0().five());
            }
        }
    }
}

@Retention(RetentionPolicy.RUNTIME)
@interface Tag {
    String value();
}

@Tag("first")
class Shape0 implements IntSupplier {
    static String made = "by the first initialiser";
    int side = 3;

    @Tag("one")
    static int value() { return 1; }

    public synchronized int getAsInt() { return side; }

    java.util.function.Supplier<String> later() { return () -> "old " + side; }

    static StackTraceElement here() { return new Throwable().getStackTrace()[0]; }

    static long loop(java.util.function.IntConsumer step) {
        long sum = 0;
        for (int i = 0; i < 6000; i++) {
            step.accept(i);
            sum += value();
        }
        return sum;
    }
}

@Tag("second")
class Shape1 implements IntSupplier {
    static String made = "by the second initialiser";
    int side = 40;

    static long loop(java.util.function.IntConsumer step) { return -value(); }

    static StackTraceElement here() { return new Throwable().getStackTrace()[0]; }

    java.util.function.Supplier<String> later() { return () -> "new " + side; }

    public synchronized int getAsInt() { return side * side; }

    @Tag("twenty")
    static int value() { return 20; }
}

class Plain0 { int five() { return 5; } }

class Plain1 { int five() { return 5; } void more() {} }

class Plain2 {}

class Plain3 { int field; int five() { return 5; } }

class Plain4 implements Cloneable { int five() { return 5; } }

class Plain5 { static int five() { return 5; } }

final class Plain6 { int five() { return 5; } }

/** They are on the same line, so that a method differs only if its code does. */
class Pair0 { static int kept() { return 7; } static int changed() { return 1; } static int both() { return kept() + changed(); } } class Pair1 { static int kept() { return 7; } static int changed() { return 2; } static int both() { return kept() + changed(); } }
