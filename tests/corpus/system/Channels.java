import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.util.*;
import java.util.concurrent.*;

/** File channels, locks, pipes, attributes, file stores and the watch service. */
public class Channels {
    static Path root;

    static void show(Callable<Object> action) {
        Object result;
        try {
            result = action.call();
        } catch (Exception e) {
            result = e;
        }
        System.out.println(String.valueOf(result).replace(root.toString(), ""));
    }

    static ByteBuffer bytes(String text) {
        return ByteBuffer.wrap(text.getBytes());
    }

    static void files(Path first, Path second) throws Exception {
        try (FileChannel one = FileChannel.open(first, CREATE, READ, WRITE); FileChannel other = FileChannel.open(second, CREATE, READ, WRITE)) {
            show(() -> one.write(new ByteBuffer[] {bytes("gathered "), bytes("write"), ByteBuffer.allocate(200_000)}));
            ByteBuffer[] parts = {ByteBuffer.allocate(4), ByteBuffer.allocateDirect(5)};
            show(() -> one.position(0).read(parts) + " " + new String(parts[0].array()) + " " + one.position());
            show(() -> one.read(ByteBuffer.allocate(1), 1 << 20) + " " + one.transferTo(9, 100_000, other) + " " + other.position());
            show(() -> other.transferFrom(one, 50, 3) + " " + one.position() + " " + other.truncate(60).size());
            other.force(true);
            MappedByteBuffer copy = other.map(FileChannel.MapMode.PRIVATE, 0, 60), shared = other.map(FileChannel.MapMode.READ_WRITE, 1, 8000);
            copy.put(0, (byte) '?');
            shared.put(0, (byte) 'R');
            shared.load().force();
            show(() -> Files.readString(second).replace("\0", "") + " " + other.size() + " " + (char) copy.get(0));
            try (FileLock lock = one.lock(0, 10, false)) {
                show(() -> one.tryLock(5, 10, true));
                show(() -> lock.isValid() + " " + one.tryLock(10, 10, true).isShared());
            }
        }
        try (AsynchronousFileChannel channel = AsynchronousFileChannel.open(first)) {
            show(() -> channel.read(ByteBuffer.allocate(77), 3).get());
        }
        new FileOutputStream(FileDescriptor.out).getChannel().write(bytes("through a channel\n"));
    }

    static void pipes() throws Exception {
        Pipe pipe = Pipe.open();
        FutureTask<Object> writer = new FutureTask<>(() -> pipe.sink().write(ByteBuffer.allocateDirect(300_000)));
        new Thread(writer).start();
        ByteBuffer all = ByteBuffer.allocateDirect(300_000);
        while (all.hasRemaining()) pipe.source().read(all);
        show(writer::get);
        pipe.source().configureBlocking(false);
        show(() -> pipe.source().read(all.clear()));
        pipe.source().close();
        show(() -> pipe.sink().write(bytes("lost")));
        pipe.sink().close();
    }

    static void attributes(Path file) throws Exception {
        FileTime time = FileTime.from(1_234_567_891_234_567L, TimeUnit.MICROSECONDS);
        show(() -> Files.getLastModifiedTime(Files.setLastModifiedTime(file, time)));
        Path copy = Files.copy(file, root.resolve("copy"), StandardCopyOption.COPY_ATTRIBUTES), link = Files.createLink(root.resolve("hard"), file);
        show(() -> Files.getLastModifiedTime(copy) + " " + Files.mismatch(file, copy) + " " + Files.isSameFile(file, link) + " " + Files.getAttribute(file, "unix:nlink"));
        show(() -> Files.readSymbolicLink(Files.createSymbolicLink(root.resolve("loop"), Path.of("loop"))));
        show(() -> Files.size(root.resolve("loop")));
        show(() -> root.resolve("loop").toFile().getCanonicalPath());
        show(() -> Files.newDirectoryStream(file));
        UserPrincipalLookupService users = root.getFileSystem().getUserPrincipalLookupService();
        show(() -> Files.getOwner(file).equals(users.lookupPrincipalByName(Files.getOwner(file).getName())));
        show(() -> Files.getFileStore(file).getTotalSpace() == file.toFile().getTotalSpace() && !Files.getFileStore(file).type().isEmpty());
        try (SecureDirectoryStream<Path> directory = (SecureDirectoryStream<Path>) Files.newDirectoryStream(root)) {
            directory.move(Path.of("hard"), directory, Path.of("renamed"));
            show(() -> directory.getFileAttributeView(Path.of("renamed"), BasicFileAttributeView.class).readAttributes().size());
            directory.deleteFile(Path.of("renamed"));
        }
    }

    static void watching() throws Exception {
        try (WatchService service = root.getFileSystem().newWatchService()) {
            WatchKey key = root.register(service, StandardWatchEventKinds.ENTRY_CREATE);
            Files.createFile(root.resolve("watched"));
            show(() -> service.take().pollEvents().stream().map(event -> event.kind() + " " + event.context()).toList());
            key.cancel();
            show(key::reset);
        }
    }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("corpus").toRealPath();
        files(root.resolve("first"), root.resolve("second"));
        pipes();
        attributes(root.resolve("first"));
        watching();
        for (File file : root.toFile().listFiles()) file.delete();
        show(root.toFile()::delete);
    }
}
