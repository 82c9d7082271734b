package o;

import android.util.Base64;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** The source of vault.dex. Its strings are hidden as obfuscators hide them, behind a slow key and the caller's name. */
final class Vault {
    private static final String[] a = {
        "XBJBP9GKdr2cGCV96at2k9rUZeX2emFa7OlKWA7l1scztXP3zS9HSovbkyM+Ds4+",
        "FWZ9ncUhrQU6gUSUUt7aWw==",
        "QkW2vnz3E2kUW6b7IX6knRhA6uAugUQjHOcE90HFHMs=",
        "a2wD7b03J8rAWce0SC4ObUF5zHom7q9I/VVxz/wQii8=",
    };

    /** Decodes string {@code b}. It gives the right answer only to a caller inside this class. */
    private static String a(int b) throws GeneralSecurityException {
        long c = new Throwable().getStackTrace()[1].getClassName().hashCode() + b;
        for (int d = 0; d < 5_000_000; d++) {
            c = (c ^ c >>> 29) * 0x5851f42d4c957f2dL + d;
        }
        byte[] e = MessageDigest.getInstance("SHA-256").digest(Long.toString(c).getBytes(StandardCharsets.UTF_8));
        Cipher f = Cipher.getInstance("AES/CBC/PKCS7Padding");
        f.init(Cipher.DECRYPT_MODE, new SecretKeySpec(e, 0, 16, "AES"), new IvParameterSpec(e, 16, 16));
        return new String(f.doFinal(Base64.decode(a[b], Base64.DEFAULT)), StandardCharsets.UTF_8);
    }

    private static String b(int a) throws GeneralSecurityException {
        return a(a ^ 0x2a);
    }
}
