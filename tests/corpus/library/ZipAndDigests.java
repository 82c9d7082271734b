import java.io.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.*;
import javax.crypto.spec.*;

/** Compression, checksums, digests, AES and Base64. Deflaters differ in their output, so only round trips are printed. */
public class ZipAndDigests {
    static final HexFormat HEX = HexFormat.of();

    public static void main(String[] args) throws Exception {
        byte[] data = new byte[20_000];
        for (int i = 0; i < data.length; i++) data[i] = (byte) (i * i >> 9);
        for (int length : new int[] {0, 1, 15, 55, 56, 64, 65, 1000}) {
            for (Checksum checksum : List.of(new CRC32(), new Adler32(), new CRC32C())) {
                checksum.update(data, 101, length);
                checksum.update(7);
                System.out.print(checksum.getValue() + " ");
            }
            for (String name : List.of("MD5", "SHA-1", "SHA-256", "SHA-512")) {
                MessageDigest digest = MessageDigest.getInstance(name);
                digest.update(data, 101, length);
                System.out.print(HEX.formatHex(digest.digest(), 0, 8) + " ");
            }
            byte[] part = Arrays.copyOfRange(data, 500, 500 + length);
            String encoded = Base64.getUrlEncoder().encodeToString(part);
            System.out.println(encoded.hashCode() + " " + Arrays.equals(Base64.getUrlDecoder().decode(encoded), part));
        }

        ByteArrayOutputStream gzip = new ByteArrayOutputStream(), zip = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(gzip, 100)) {
            out.write(data);
        }
        System.out.println((gzip.size() < data.length) + " " + Arrays.equals(new GZIPInputStream(new ByteArrayInputStream(gzip.toByteArray()), 33).readAllBytes(), data));
        try (ZipOutputStream out = new ZipOutputStream(zip)) {
            for (int level : new int[] {0, 1, 9}) {
                out.setLevel(level);
                out.putNextEntry(new ZipEntry("level" + level));
                out.write(data, 0, 1000 * level);
            }
        }
        try (ZipInputStream in = new ZipInputStream(new ByteArrayInputStream(zip.toByteArray()))) {
            for (ZipEntry entry; (entry = in.getNextEntry()) != null; ) System.out.println(entry + " " + in.readAllBytes().length + " " + entry.getCrc());
        }
        try {
            new InflaterInputStream(new ByteArrayInputStream(data, 300, 100)).read();
        } catch (ZipException e) {
            System.out.println(e);
        }

        for (int keyLength : new int[] {16, 32}) {
            SecretKeySpec key = new SecretKeySpec(data, 700, keyLength, "AES");
            for (String mode : List.of("AES/CBC/PKCS5Padding", "AES/CTR/NoPadding")) {
                Cipher cipher = Cipher.getInstance(mode);
                cipher.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(data, 900, 16));
                byte[] secret = cipher.doFinal(data, 0, 1001);
                cipher.init(Cipher.DECRYPT_MODE, key, new IvParameterSpec(data, 900, 16));
                System.out.println(HEX.formatHex(secret, 990, 1001) + " " + Arrays.equals(cipher.doFinal(secret), Arrays.copyOf(data, 1001)));
            }
        }
    }
}
