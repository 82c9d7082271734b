import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongBinaryOperator;

/** A Forth whose words compile to lists of other words. */
public final class ForthMachine {
    private static final int CALLS = 50_000;

    private final Map<String, Runnable> dictionary = new HashMap<>();
    private final long[] stack = new long[64];
    private int depth;

    ForthMachine() {
        binary("+", Long::sum);
        binary("*", (a, b) -> a * b);
        binary("mod", (a, b) -> a % b);
        binary("xor", (a, b) -> a ^ b);
        dictionary.put("dup", () -> push(stack[depth - 1]));
        dictionary.put("over", () -> push(stack[depth - 2]));
    }

    void push(long value) { stack[depth++] = value; }

    long pop() { return stack[--depth]; }

    void binary(String name, LongBinaryOperator operator) {
        dictionary.put(name, () -> {
            long right = pop();
            push(operator.applyAsLong(pop(), right));
        });
    }

    Runnable define(String name, String source) {
        List<Runnable> body = new ArrayList<>();
        for (String token : source.split(" ")) {
            if (dictionary.containsKey(token)) {
                body.add(dictionary.get(token));
            } else {
                long literal = Long.parseLong(token);
                body.add(() -> push(literal));
            }
        }
        dictionary.put(name, () -> body.forEach(Runnable::run));
        return dictionary.get(name);
    }

    public static long run() {
        ForthMachine forth = new ForthMachine();
        forth.define("square", "dup *");
        forth.define("stir", "square 12345 + 1000003 mod");
        Runnable step = forth.define("step", "stir over stir xor +");
        forth.push(1);
        for (int i = 0; i < CALLS; i++) {
            forth.push(i);
            step.run();
        }
        return forth.pop();
    }

    public static void main(String[] a) {
        Harness.measure(a, ForthMachine::run);
    }
}
