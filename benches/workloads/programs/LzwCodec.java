import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Vector;
import java.util.stream.Collectors;

/** LZW compression and expansion with dictionaries of strings. */
public final class LzwCodec {
    private static final int WORDS = 25_000;
    private static final int LIMIT = 4096;
    private static final String[] VOCABULARY = "the ship left a harbour at dawn and sailed north with tea".split(" ");

    static List<Integer> compress(String text) {
        Map<String, Integer> table = new HashMap<>();
        for (char c = 0; c < 128; c++) table.put(String.valueOf(c), (int) c);
        List<Integer> codes = new ArrayList<>();
        String current = "";
        for (char c : text.toCharArray()) {
            String longer = current + c;
            if (table.containsKey(longer)) {
                current = longer;
            } else {
                codes.add(table.get(current));
                if (table.size() < LIMIT) table.put(longer, table.size());
                current = "" + c;
            }
        }
        codes.add(table.get(current));
        return codes;
    }

    static String expand(List<Integer> codes) {
        Vector<String> table = new Vector<>();
        for (char c = 0; c < 128; c++) table.add(String.valueOf(c));
        StringBuffer text = new StringBuffer();
        String previous = null;
        for (int code : codes) {
            String entry = code < table.size() ? table.get(code) : previous + previous.charAt(0);
            if (previous != null && table.size() < LIMIT) table.add(previous + entry.charAt(0));
            text.append(entry);
            previous = entry;
        }
        return text.toString();
    }

    public static long run() {
        String text = new Random(20).ints(WORDS, 0, VOCABULARY.length)
                .mapToObj(i -> VOCABULARY[i]).collect(Collectors.joining(" "));
        List<Integer> codes = compress(text);
        if (!expand(codes).equals(text)) throw new IllegalStateException("the round trip changed the text");
        return codes.hashCode();
    }

    public static void main(String[] a) {
        Harness.measure(a, LzwCodec::run);
    }
}
