import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Log lines are parsed with java.util.regex and java.time, then summarised as CSV. */
public final class AccessLog {
    private static final int LINES = 3_000;
    private static final Pattern LINE =
            Pattern.compile("(?<user>\\w+) \\[(?<time>[^]]+)] \"(GET|POST) (?<path>\\S+)\" (?<status>\\d{3})");
    private static final Pattern NUMBER = Pattern.compile("/\\d+");
    private static final List<String> LOG = generate();

    record Request(String user, LocalDateTime time, String route, int status) {}

    static List<String> generate() {
        Random random = new Random(27);
        String[] routes = {"/books/", "/authors/", "/cart/items/"};
        LocalDateTime time = LocalDateTime.of(2024, 2, 28, 0, 0);
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < LINES; i++) {
            time = time.plusSeconds(random.nextInt(40));
            lines.add("user" + random.nextInt(50) + " [" + time + "] \"" + (i % 50 == 0 ? "BREW " : "GET ")
                    + routes[random.nextInt(3)] + random.nextInt(999) + "\" " + (i % 13 == 0 ? 404 : 200));
        }
        return lines;
    }

    static Optional<Request> parse(String line) {
        Matcher m = LINE.matcher(line);
        if (!m.matches()) return Optional.empty();
        String route = NUMBER.matcher(m.group("path")).replaceAll("/:id");
        int status = Integer.parseInt(m.group("status"));
        return Optional.of(new Request(m.group("user"), LocalDateTime.parse(m.group("time")), route, status));
    }

    public static long run() {
        Map<String, Set<String>> visitors = LOG.stream()
                .map(AccessLog::parse)
                .flatMap(Optional::stream)
                .filter(request -> request.status() < 400)
                .collect(Collectors.groupingBy(request -> request.route() + "," + request.time().getHour(),
                        TreeMap::new, Collectors.mapping(Request::user, Collectors.toSet())));
        StringJoiner csv = new StringJoiner("\n");
        visitors.forEach((key, users) -> csv.add(key + "," + users.size()));
        return csv.toString().hashCode();
    }

    public static void main(String[] a) {
        Harness.measure(a, AccessLog::run);
    }
}
