import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.module.ModuleDescriptor;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Locale;
import java.util.ServiceLoader;
import java.util.TreeMap;

/** Prints what the boot of the class library decides. */
public class State {
    public static void main(String[] arguments) throws Exception {
        new TreeMap<>(System.getProperties()).forEach((name, value) -> System.out.println(name + "=" + value));
        System.out.println(new File("").getAbsolutePath() + " " + Path.of("").toAbsolutePath());
        System.out.println(Locale.getDefault() + " " + Charset.defaultCharset() + " é");
        System.out.println(State.class.getResource("State.class"));
        System.out.println(ManagementFactory.getThreadMXBean().getTotalStartedThreadCount());

        Thread main = Thread.currentThread();
        System.out.println(main + " " + main.getState() + " " + main.getContextClassLoader().getName());
        Thread.getAllStackTraces().keySet().stream().map(String::valueOf).sorted().forEach(System.out::println);
        System.out.println(new Thread());

        ModuleLayer.boot().modules().stream()
                .map(module -> module.getName() + (module.getClassLoader() == null) + module.getPackages().size())
                .sorted().forEach(System.out::println);
        System.out.println(int[].class.getModule() + " " + Cloneable.class.getModule() + " " + java.sql.Date.class.getModule());
        System.out.println(ServiceLoader.load(java.nio.file.spi.FileSystemProvider.class).stream().count());

        System.out.println(Object.class.getModule().getName() == "java.base");
        System.out.println(Thread.State.NEW.name() == "NEW");
        System.out.println(java.sql.Date.class.getModule().getDescriptor().requires().stream()
                .filter(it -> it.modifiers().contains(ModuleDescriptor.Requires.Modifier.TRANSITIVE)).count());
        if (arguments.length > 0) {
            ByteBuffer.allocateDirect(Integer.parseInt(arguments[0]));
        }
    }
}
