import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** A backtracking regular-expression matcher built from closures. */
public final class RegexEngine {
    private static final int TEXTS = 5_000;

    interface Node {
        boolean match(String text, int at, IntPredicate rest);
    }

    private final String pattern;
    private int next;

    RegexEngine(String pattern) { this.pattern = pattern; }

    boolean eat(char c) {
        boolean found = next < pattern.length() && pattern.charAt(next) == c;
        if (found) next++;
        return found;
    }

    Node choice() {
        Node left = sequence();
        if (!eat('|')) return left;
        Node right = choice();
        return (s, i, k) -> left.match(s, i, k) || right.match(s, i, k);
    }

    Node sequence() {
        if (next == pattern.length() || "|)".indexOf(pattern.charAt(next)) >= 0) return (s, i, k) -> k.test(i);
        char c = pattern.charAt(next++);
        Node atom = c == '(' ? choice()
                : (s, i, k) -> i < s.length() && (c == '.' || s.charAt(i) == c) && k.test(i + 1);
        if (c == '(') eat(')');
        Node first = eat('*') ? (s, i, k) -> repeat(atom, s, i, k) : atom;
        Node tail = sequence();
        return (s, i, k) -> first.match(s, i, j -> tail.match(s, j, k));
    }

    static boolean repeat(Node node, String s, int i, IntPredicate k) {
        return node.match(s, i, j -> j > i && repeat(node, s, j, k)) || k.test(i);
    }

    public static long run() {
        List<Node> nodes = Stream.of(".*ab(c|d)*a", "(a|b|c)*d.*cc.*", ".*(ab|cd)(ab|cd).*")
                .map(source -> new RegexEngine(source).choice()).toList();
        Random random = new Random(8);
        long sum = 0;
        for (int i = 0; i < TEXTS; i++) {
            String text = new String(random.ints(24, 'a', 'e').toArray(), 0, 24);
            for (Node node : nodes) sum = sum * 3 + (node.match(text, 0, end -> end == text.length()) ? 1 : 0);
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, RegexEngine::run);
    }
}
