import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A recursive-descent parser of compact JSON into maps and lists. */
public final class JsonReader {
    private static final int ROUNDS = 40;
    private static final String DOCUMENT = IntStream.range(0, 300)
            .mapToObj(i -> "{\"id\":" + i + ",\"name\":\"part \\\"" + i * 7 + "\\\"\",\"stocked\":" + (i % 3 == 0)
                    + ",\"sizes\":[" + i % 9 + ".25,4,-17],\"maker\":{\"town\":\"Chur\",\"fax\":null}}")
            .collect(Collectors.joining(",", "[", "]"));

    private int at;

    private boolean accept(String token) {
        if (!DOCUMENT.startsWith(token, at)) return false;
        at += token.length();
        return true;
    }

    private Object value() {
        if (accept("{")) {
            Map<Object, Object> members = new LinkedHashMap<>();
            for (; !accept("}"); accept(",")) {
                Object key = value();
                if (!accept(":")) throw new IllegalArgumentException("no colon at " + at);
                members.put(key, value());
            }
            return members;
        }
        if (accept("[")) {
            List<Object> items = new ArrayList<>();
            for (; !accept("]"); accept(",")) items.add(value());
            return items;
        }
        if (accept("\"")) {
            StringBuilder text = new StringBuilder();
            for (char c; (c = DOCUMENT.charAt(at++)) != '"'; ) text.append(c == '\\' ? DOCUMENT.charAt(at++) : c);
            return text.toString();
        }
        if (accept("true")) return true;
        if (accept("false")) return false;
        if (accept("null")) return null;
        int start = at;
        while ("-.0123456789".indexOf(DOCUMENT.charAt(at)) >= 0) at++;
        return Double.valueOf(DOCUMENT.substring(start, at));
    }

    public static long run() {
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) sum = sum * 31 + new JsonReader().value().hashCode();
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, JsonReader::run);
    }
}
