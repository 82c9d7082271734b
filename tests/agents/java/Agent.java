import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Keeps what each of its starts was given, and edits class files by replacing text with text of the same length. */
public class Agent {
    static final List<Instrumentation> ALL = new ArrayList<>();

    public static void premain(String options, Instrumentation instrumentation) {
        start("premain", options, instrumentation);
    }

    public static void agentmain(String options, Instrumentation instrumentation) {
        start("agentmain", options, instrumentation);
    }

    private static void start(String how, String options, Instrumentation instrumentation) {
        if ("fail".equals(options)) throw new IllegalStateException("told to fail");
        System.out.println(how + " [" + options + "]");
        ALL.add(instrumentation);
    }

    static byte[] file(String name) {
        try (InputStream stream = ClassLoader.getSystemResourceAsStream(name + ".class")) {
            return stream.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static byte[] replace(byte[] file, String from, String to) {
        return new String(file, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    /** The class `other`, under the name of `target`. */
    static ClassDefinition as(Class<?> target, String other) {
        return new ClassDefinition(target, replace(file(other), other, target.getName()));
    }

    public static void redefine(Class<?> target, String other) throws Exception {
        ALL.get(0).redefineClasses(as(target, other));
    }
}
