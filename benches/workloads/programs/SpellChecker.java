import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;

/** Suggestions by edit distance from a Burkhard-Keller tree. */
public final class SpellChecker {
    private static final int QUERIES = 25;

    private final String word;
    private final NavigableMap<Integer, SpellChecker> children = new TreeMap<>();

    SpellChecker(String word) { this.word = word; }

    static int distance(String a, String b) {
        int[][] d = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) d[i][0] = i;
        for (int j = 0; j <= b.length(); j++) d[0][j] = j;
        for (int i = 1; i <= a.length(); i++) {
            for (int j = 1; j <= b.length(); j++) {
                int cost = a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1;
                d[i][j] = Math.min(d[i - 1][j - 1] + cost, Math.min(d[i - 1][j], d[i][j - 1]) + 1);
            }
        }
        return d[a.length()][b.length()];
    }

    void add(String other) {
        int d = distance(word, other);
        SpellChecker child = d == 0 ? null : children.putIfAbsent(d, new SpellChecker(other));
        if (child != null) child.add(other);
    }

    void suggest(String query, List<String> found) {
        int d = distance(word, query);
        if (d <= 2) found.add(word);
        for (SpellChecker child : children.subMap(d - 2, d + 3).values()) child.suggest(query, found);
    }

    static String invent(Random random) {
        char[] letters = new char[4 + random.nextInt(7)];
        for (int i = 0; i < letters.length; i++) letters[i] = "etaoinsr".charAt(random.nextInt(8));
        return new String(letters);
    }

    public static long run() {
        Random random = new Random(14);
        SpellChecker root = new SpellChecker("station");
        for (int i = 0; i < 1000; i++) root.add(invent(random));
        List<String> found = new ArrayList<>();
        for (int i = 0; i < QUERIES; i++) root.suggest(invent(random), found);
        return found.hashCode();
    }

    public static void main(String[] a) {
        Harness.measure(a, SpellChecker::run);
    }
}
