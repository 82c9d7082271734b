import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A Lisp reader and evaluator over lists, with chained environments. */
public final class TinyLisp {
    private static final int ROUNDS = 6;
    private static final String SOURCE = "((lambda (fib) (fib fib 18)) (lambda (self n)"
            + " (if (< n 2) n (+ (self self (- n 1)) (self self (- n 2))))))";

    record Scope(Map<Object, Object> names, Scope outer) {
        Object find(Object name) { return names.containsKey(name) ? names.get(name) : outer.find(name); }
    }

    record Closure(List<?> parameters, Object body, Scope scope) {}

    static Object read(Deque<String> tokens) {
        String token = tokens.pop();
        if (!token.equals("(")) return Character.isDigit(token.charAt(0)) ? Integer.valueOf(token) : token;
        List<Object> list = new ArrayList<>();
        while (!tokens.peek().equals(")")) list.add(read(tokens));
        tokens.pop();
        return list;
    }

    static Object eval(Object form, Scope scope) {
        if (form instanceof String) return scope.find(form);
        if (!(form instanceof List<?> list)) return form;
        switch (list.get(0) instanceof String name ? name : "") {
            case "if": return eval(list.get((Boolean) eval(list.get(1), scope) ? 2 : 3), scope);
            case "lambda": return new Closure((List<?>) list.get(1), list.get(2), scope);
            case "+": return (int) eval(list.get(1), scope) + (int) eval(list.get(2), scope);
            case "-": return (int) eval(list.get(1), scope) - (int) eval(list.get(2), scope);
            case "<": return (int) eval(list.get(1), scope) < (int) eval(list.get(2), scope);
            default:
                Closure callee = (Closure) eval(list.get(0), scope);
                Map<Object, Object> names = new HashMap<>();
                int next = 1;
                for (Object parameter : callee.parameters) names.put(parameter, eval(list.get(next++), scope));
                return eval(callee.body, new Scope(names, callee.scope));
        }
    }

    public static long run() {
        List<String> tokens = List.of(SOURCE.replaceAll("[()]", " $0 ").trim().split(" +"));
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) sum = sum * 31 + (int) eval(read(new ArrayDeque<>(tokens)), null);
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, TinyLisp::run);
    }
}
