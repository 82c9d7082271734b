import java.security.MessageDigest;
import java.util.*;
import javax.crypto.*;
import javax.crypto.spec.*;

/** Digests and block cipher modes, fed in uneven pieces and in place. */
public class Ciphers {
    static final Random random = new Random(3);
    static final int[] LENGTHS = {0, 1, 15, 16, 17, 63, 64, 65, 127, 128, 129, 1000, 20_000};

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    static void digest(String name) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(name);
        byte[] chain = {};
        for (int length : LENGTHS) {
            digest.update(chain);
            digest.update(bytes(length + 3), 3, length);
            chain = digest.digest();
        }
        System.out.println(name + " " + HexFormat.of().formatHex(chain));
    }

    static void cipher(String name, int keySize) throws Exception {
        Cipher cipher = Cipher.getInstance(name);
        SecretKeySpec key = new SecretKeySpec(bytes(keySize), name.split("/")[0]);
        int hash = 0;
        for (int length : LENGTHS) {
            // A counter from here carries through all its bytes.
            byte[] start = bytes(cipher.getBlockSize());
            if (length > 100) Arrays.fill(start, 0, start.length - 1, (byte) -1);
            var parameters = name.contains("ECB") ? null : name.contains("GCM") ? new GCMParameterSpec(128, bytes(12)) : new IvParameterSpec(start);
            byte[] plain = bytes(length), sealed = new byte[length + 32];
            cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
            int cut = length / 3, size = cipher.update(plain, 0, cut, sealed);
            size += cipher.doFinal(plain, cut, length - cut, sealed, size);
            hash = 31 * hash + Arrays.hashCode(sealed);
            cipher.init(Cipher.DECRYPT_MODE, key, parameters);
            size = cipher.doFinal(sealed, 0, size, sealed);
            if (!Arrays.equals(plain, Arrays.copyOf(sealed, size))) System.out.println("no round trip at " + length);
        }
        System.out.println(name + " " + keySize + " " + hash);
    }

    public static void main(String[] args) throws Exception {
        for (String name : "MD5 SHA-1 SHA-224 SHA-256 SHA-384 SHA-512 SHA3-256".split(" ")) digest(name);
        for (String mode : "ECB/PKCS5Padding CBC/PKCS5Padding CTR/NoPadding".split(" ")) {
            for (int keySize : new int[] {16, 24, 32}) cipher("AES/" + mode, keySize);
            cipher("Blowfish/" + mode, 16);
        }
        cipher("AES/GCM/NoPadding", 32);
    }
}
