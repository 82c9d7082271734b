import java.io.*;
import java.lang.management.ManagementFactory;
import java.lang.ref.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Looks at the system around it. Each argument of main names one thing to print or do. */
public class Probe {
    public static void main(String[] args) throws Exception {
        for (String what : args) {
            System.out.println(look(what));
        }
    }

    static Object look(String what) throws Exception {
        Runtime runtime = Runtime.getRuntime();
        switch (what) {
            case "heap": return runtime.maxMemory() >> 20;
            case "processors": return runtime.availableProcessors();
            case "workers":
                System.gc();
                return ManagementFactory.getPlatformMXBeans(com.sun.management.GarbageCollectorMXBean.class).get(0).getLastGcInfo().get("GcThreadCount");
            case "locale": return Locale.getDefault() + " " + Locale.getDefault(Locale.Category.FORMAT);
            case "arguments": return ManagementFactory.getRuntimeMXBean().getInputArguments();
            case "depth": return depth();
            case "trace": return trace(3000);
            case "asserts": return String.class.desiredAssertionStatus() + " " + Probe.class.desiredAssertionStatus();
            case "open": return Object.class.getModule().isOpen("java.util", Probe.class.getModule());
            case "direct":
                try {
                    return ByteBuffer.allocateDirect(2 << 20).capacity();
                } catch (OutOfMemoryError error) {
                    return "refused";
                }
            case "exhaust":
                try {
                    for (List<long[]> kept = new ArrayList<>(); ; ) kept.add(new long[1000]);
                } catch (OutOfMemoryError error) {
                    return "caught";
                }
            case "collects":
                WeakReference<Object> weak = new WeakReference<>(new Object());
                System.gc();
                return weak.get() == null;
            case "stdin":
                FileChannel input = new FileInputStream(FileDescriptor.in).getChannel();
                return input.size() + " " + (char) input.map(FileChannel.MapMode.READ_ONLY, 0, 3).get(2)
                        + (char) new FileInputStream(FileDescriptor.in) {{ input.position(4); }}.read();
            case "descriptors": return hold(600).size();
            case "child": return new String(new ProcessBuilder("ls", "/proc/self/fd").start().getInputStream().readAllBytes()).trim().replace('\n', ' ');
            case "ctype": return System.getenv("LC_CTYPE");
            case "hangup":
                System.out.close();
                return System.in.read();
            case "hook":
                runtime.addShutdownHook(new Thread(() -> System.err.println("hook")));
                return "";
            case "trap":
                sun.misc.Signal.handle(new sun.misc.Signal("TERM"), signal -> runtime.halt(9));
                return "";
            case "halt":
                CompletableFuture.delayedExecutor(300, TimeUnit.MILLISECONDS).execute(() -> runtime.halt(7));
                return "";
            case "flood":
                System.err.println("ready");
                while (true) System.out.print("x".repeat(1000));
            default: throw new IllegalArgumentException(what);
        }
    }

    static int depth() {
        try {
            return depth() + 1;
        } catch (StackOverflowError error) {
            return 0;
        }
    }

    static int trace(int depth) {
        return depth == 0 ? new Error().getStackTrace().length : trace(depth - 1);
    }

    public static List<InputStream> hold(int count) throws IOException {
        List<InputStream> streams = new ArrayList<>();
        while (streams.size() < count) streams.add(new FileInputStream("/dev/null"));
        return streams;
    }

    /** The contents of a file, by each way there is to reach it. */
    public static String[] readEveryWay(String name) throws Exception {
        File file = new File(name);
        return new String[] {
            new String(new FileInputStream(name).readAllBytes()),
            new RandomAccessFile(name, "r").readLine(),
            Files.readString(Path.of(name)),
            Files.readString(Path.of(name).toAbsolutePath()),
            Files.readString(Path.of(name).toRealPath()),
            Files.readString(Path.of(file.getAbsolutePath())),
            Files.readString(Path.of(file.getCanonicalPath())),
            Files.readString(Path.of(file.toURI())),
            Files.readString(Path.of(System.getProperty("user.dir"), name)),
            new String(new ProcessBuilder("cat", name).start().getInputStream().readAllBytes()),
            new String(new ProcessBuilder("cat", name).directory(new File(".")).start().getInputStream().readAllBytes()),
            file.length() == Files.size(file.toPath()) ? Files.readString(file.toPath()) : "another length",
        };
    }

    /** Leaves so many threads waiting on one pipe each. Calling the result closes the pipes, and counts those that end. */
    public static Callable<Integer> startReaders(int count) throws Exception {
        List<Pipe> pipes = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        Semaphore ended = new Semaphore(0);
        for (int i = 0; i < count; i++) {
            Pipe pipe = Pipe.open();
            pipes.add(pipe);
            threads.add(new Thread(() -> {
                try {
                    pipe.source().read(ByteBuffer.allocate(1));
                } catch (ClosedChannelException closed) {
                    ended.release();
                } catch (IOException error) {
                    throw new UncheckedIOException(error);
                }
            }));
            threads.get(i).start();
        }
        return () -> {
            for (Pipe pipe : pipes) pipe.source().close();
            for (Thread thread : threads) thread.join();
            return ended.availablePermits();
        };
    }

    public static void startReadingInto(ByteBuffer target) {
        Thread thread = new Thread(() -> {
            try {
                new FileInputStream(FileDescriptor.in).getChannel().read(target);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    public static void runWith(ByteBuffer kept, Runnable action) {
        action.run();
        Reference.reachabilityFence(kept);
    }

    public static boolean enqueues(long milliseconds) throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        WeakReference<Object> weak = new WeakReference<>(new Object(), queue);
        System.gc();
        return queue.remove(milliseconds) == weak;
    }

    public static MappedByteBuffer map(String path, int size) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path, "rw")) {
            return file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, size);
        }
    }

    public static long access(MappedByteBuffer buffer, int kind, int at) {
        switch (kind) {
            case 0: return buffer.get(at);
            case 1: return buffer.getLong(at) + (long) buffer.getDouble(at + 8);
            case 2: return buffer.putInt(at, 0).position();
            case 3: return buffer.get(at, new byte[100]).position();
            case 4: return buffer.put(at, new byte[8192]).position();
            case 5: return buffer.slice(at, 64).mismatch(ByteBuffer.allocate(64));
            case 6: return buffer.slice(at, 8192).asIntBuffer().get(new int[2048]).position();
            default:
                java.util.zip.CRC32 sum = new java.util.zip.CRC32();
                sum.update(buffer.slice(at, 256));
                return sum.getValue();
        }
    }

    static long sink;

    /** How many of the accesses threw. */
    public static int countFaults(MappedByteBuffer buffer, int kind, int at, int times) {
        int faults = 0;
        for (int i = 0; i < times; i++) {
            try {
                sink = access(buffer, kind, at);
                Thread.yield();
            } catch (InternalError error) {
                faults++;
            }
        }
        return faults;
    }
}
