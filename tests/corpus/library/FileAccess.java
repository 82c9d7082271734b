import java.io.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.util.*;

/** java.io and java.nio.file in a temporary directory, with their errors. */
public class FileAccess {
    static Path root;

    static void show(java.util.concurrent.Callable<Object> action) {
        Object result;
        try {
            result = action.call();
        } catch (Exception e) {
            result = e;
        }
        System.out.println(String.valueOf(result).replace(root.toString(), ""));
    }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("corpus").toRealPath();
        File file = root.resolve("dätä.bin").toFile();
        try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(file)))) {
            for (int i = 0; i < 5000; i++) out.writeInt(i * i);
        }
        try (FileOutputStream out = new FileOutputStream(file, true)) {
            out.write(255);
        }
        show(() -> List.of(file.length(), file.isFile(), file.canRead(), file.createNewFile(), file.setLastModified(1_000_000), file.lastModified()));
        try (RandomAccessFile random = new RandomAccessFile(file, "rw")) {
            random.seek(400);
            show(() -> random.readInt() + " " + random.getFilePointer());
            random.writeUTF("text");
            random.setLength(1000);
        }
        FileInputStream in = new FileInputStream(file);
        show(() -> in.skip(404) + " " + in.available() + " " + new DataInputStream(in).readUTF() + " " + in.readAllBytes().length + " " + in.read());
        in.close();
        show(in::read);
        show(() -> new FileInputStream(root.resolve("absent").toFile()));
        show(() -> new FileOutputStream(root.toFile()));

        Path nested = Files.createDirectories(root.resolve("a/b")), text = Files.write(nested.resolve("t.txt"), List.of("één", "two"));
        show(() -> Files.readAllLines(text) + " " + Files.size(text) + " " + Files.isDirectory(nested));
        show(() -> Files.move(Files.copy(text, root.resolve("copy")), root.resolve("moved")));
        show(() -> Files.createSymbolicLink(root.resolve("link"), root.relativize(text)).toRealPath());
        show(() -> new File(root + "/a/../link").getCanonicalPath());
        show(() -> PosixFilePermissions.toString(Files.getPosixFilePermissions(Files.setPosixFilePermissions(text, PosixFilePermissions.fromString("rw-r-----")))));
        show(() -> Files.createFile(text));
        show(() -> Files.readString(root.resolve("absent")));
        show(() -> Files.deleteIfExists(nested));
        try (FileChannel channel = FileChannel.open(file.toPath(), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            channel.write(ByteBuffer.allocateDirect(8).putLong(-2).flip(), 8);
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 4, 64);
            show(() -> mapped.getInt() + " " + mapped.getLong() + " " + channel.size());
            mapped.put(0, (byte) 9);
            ByteBuffer heap = ByteBuffer.allocate(6);
            show(() -> channel.read(heap) + Arrays.toString(heap.array()) + channel.position());
        }
        show(() -> new TreeSet<>(List.of(root.toFile().list())));
        try (var paths = Files.walk(root)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) show(() -> path + " " + path.toFile().delete());
        }
        show(() -> Files.exists(root) + " " + System.in.read());
    }
}
