import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Child processes: their streams, environment, exit status and handles. */
public class Processes {
    static void show(Callable<Object> action) {
        try {
            System.out.println(action.call());
        } catch (Exception e) {
            System.out.println(e);
        }
    }

    static ProcessBuilder shell(String script) {
        return new ProcessBuilder("sh", "-c", script);
    }

    static String finish(Process process) throws Exception {
        process.getOutputStream().close();
        return List.of(new String(process.getInputStream().readAllBytes()), new String(process.getErrorStream().readAllBytes()), process.waitFor()).toString();
    }

    public static void main(String[] args) throws Exception {
        show(() -> finish(shell("printf out; printf err >&2; exit 3").start()));
        show(() -> finish(shell("printf out; printf err >&2").redirectErrorStream(true).start()));
        show(() -> finish(new ProcessBuilder("printf", "<%s>", "", "two words", "één").start()));
        ProcessBuilder bare = shell("printf \"$NAME $HOME $PWD\"").directory(new File("/"));
        bare.environment().clear();
        bare.environment().putAll(Map.of("NAME", "a=b", "PATH", "/absent"));
        show(() -> finish(bare.start()));
        show(() -> new ProcessBuilder("absent-program").start());
        show(() -> shell("true").directory(new File("/absent")).start());
        show(() -> shell("echo inherited").inheritIO().start().waitFor());

        Path script = Files.writeString(Files.createTempFile("corpus", ".sh"), "printf \"no interpreter $1\""), output = Files.createTempFile("corpus", ".txt");
        script.toFile().setExecutable(true);
        show(() -> finish(new ProcessBuilder(script.toString(), "named").start()));
        show(() -> finish(new ProcessBuilder("cat").redirectInput(script.toFile()).redirectOutput(output.toFile()).start()) + Files.readString(output));
        Files.delete(script);
        Files.delete(output);

        List<Process> pipeline = ProcessBuilder.startPipeline(List.of(new ProcessBuilder("cat"), shell("printf $(wc -c)")));
        try (OutputStream input = pipeline.get(0).getOutputStream()) {
            input.write(new byte[500_000]);
        }
        show(() -> finish(pipeline.get(1)) + pipeline.get(0).waitFor());

        Process idle = new ProcessBuilder("cat", "-u", "-").start();
        idle.getOutputStream().write('!');
        idle.getOutputStream().flush();
        show(() -> idle.getInputStream().read() + " " + idle.waitFor(20, TimeUnit.MILLISECONDS) + " " + List.of(idle.info().arguments().get()));
        show(() -> idle.toHandle().parent().get().equals(ProcessHandle.current()) + " " + ProcessHandle.current().children().toList().equals(List.of(idle.toHandle())));
        idle.toHandle().destroy();
        show(() -> idle.onExit().get().exitValue() + " " + idle.toHandle().isAlive());
    }
}
