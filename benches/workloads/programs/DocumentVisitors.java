import java.util.List;
import java.util.Random;
import java.util.StringTokenizer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Visitors that render and measure a sealed tree of document parts. */
public final class DocumentVisitors {
    private static final int ROUNDS = 240;

    interface Visitor<R> {
        R text(Text text);
        R link(Link link);
        R section(Section section);
    }

    sealed interface Part {
        <R> R accept(Visitor<R> visitor);
    }

    record Text(String words) implements Part {
        public <R> R accept(Visitor<R> visitor) { return visitor.text(this); }
    }

    record Link(String target, Part label) implements Part {
        public <R> R accept(Visitor<R> visitor) { return visitor.link(this); }
    }

    record Section(List<Part> parts) implements Part {
        public <R> R accept(Visitor<R> visitor) { return visitor.section(this); }
    }

    static class Html implements Visitor<String> {
        public String text(Text text) { return text.words().replace("&", "&amp;"); }

        public String link(Link link) {
            return "<a href='" + link.target() + "'>" + link.label().accept(this) + "</a>";
        }

        public String section(Section section) {
            return section.parts().stream().map(p -> p.accept(this)).collect(Collectors.joining("", "<div>", "</div>"));
        }
    }

    static class WordCount implements Visitor<Integer> {
        public Integer text(Text text) { return new StringTokenizer(text.words()).countTokens(); }
        public Integer link(Link link) { return link.label().accept(this); }
        public Integer section(Section section) { return section.parts().stream().mapToInt(p -> p.accept(this)).sum(); }
    }

    static Part write(Random random, int depth) {
        if (depth == 0) return new Text("salt & pepper for " + random.nextInt(12));
        if (random.nextInt(5) == 0) return new Link("#" + depth, write(random, depth - 1));
        return new Section(Stream.generate(() -> write(random, depth - 1)).limit(4).toList());
    }

    public static long run() {
        Part document = write(new Random(24), 6);
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) {
            sum = sum * 31 + document.accept(new Html()).hashCode() + document.accept(new WordCount());
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, DocumentVisitors::run);
    }
}
