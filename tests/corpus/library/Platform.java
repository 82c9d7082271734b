// flags: -Dcorpus.value=a=b -Dcorpus.empty --add-opens java.base/java.util=ALL-UNNAMED
import java.util.*;
import java.util.logging.*;

/** What a program sees of its platform: properties, modules, services, resources, logging and sun.misc.Unsafe. */
public class Platform {
    long field = 7;

    @SuppressWarnings("removal")
    public static void main(String[] args) throws Exception {
        for (String name : List.of("corpus.value", "corpus.empty", "java.specification.version", "java.class.version", "java.version", "os.name", "os.arch",
                "file.separator", "file.encoding", "native.encoding", "sun.jnu.encoding", "stdout.encoding", "sun.arch.data.model", "user.language")) {
            System.out.println(name + "=" + System.getProperty(name));
        }
        System.out.println(System.getenv("TZ") + " " + TimeZone.getDefault().getID() + " " + (Runtime.getRuntime().availableProcessors() > 0));
        System.out.println(Math.abs(java.time.Instant.now().toEpochMilli() - System.currentTimeMillis()) < 60_000);

        Module base = Object.class.getModule(), own = Platform.class.getModule();
        System.out.println(List.of(base, own.isNamed(), base.isExported("java.lang"), base.isExported("jdk.internal.misc"), base.isOpen("java.util", own)));
        System.out.println(ArrayList.class.getDeclaredField("size").trySetAccessible() + " " + Thread.class.getDeclaredField("name").trySetAccessible());
        System.out.println(ModuleLayer.boot().findModule("java.sql").isPresent() + " " + String.class.getPackage() + " " + int[].class.getModule());
        System.out.println(java.nio.file.spi.FileSystemProvider.installedProviders().stream().map(provider -> provider.getScheme()).sorted().toList());
        System.out.println(Object.class.getResource("Object.class") + " " + Object.class.getResourceAsStream("Object.class").readAllBytes().length);
        System.out.println(Platform.class.getResource("absent") + " " + Platform.class.getProtectionDomain().getCodeSource().getLocation().getProtocol());

        Logger logger = Logger.getLogger("corpus");
        logger.setUseParentHandlers(false);
        logger.setFilter(record -> {
            System.out.println(record.getLevel() + " from " + record.getSourceClassName() + "." + record.getSourceMethodName());
            return true;
        });
        logger.warning("where am I?");

        var singleton = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        singleton.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) singleton.get(null);
        Platform blank = (Platform) unsafe.allocateInstance(Platform.class);
        long offset = unsafe.objectFieldOffset(Platform.class.getDeclaredField("field")), memory = unsafe.allocateMemory(16);
        unsafe.setMemory(memory, 16, (byte) 1);
        System.out.println(blank.field + " " + unsafe.compareAndSwapLong(blank, offset, 0, unsafe.getLong(memory + 3)) + " " + blank.field);
        unsafe.freeMemory(memory);
    }
}
