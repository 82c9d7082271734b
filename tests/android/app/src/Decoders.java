package com.example.secrets;

import android.content.Context;
import android.content.pm.PackageManager;
import android.util.Base64;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Three ways to hide a string. `scripts/rebuild-apk` writes the activities that call them. */
class Decoders {
    static String xor(byte[] data, int key) {
        for (int i = 0; i < data.length; i++) data[i] ^= key + i;
        return new String(data, StandardCharsets.UTF_8);
    }

    @SuppressWarnings("deprecation")
    static String bySignature(Context context, String text) throws Exception {
        byte[] certificate = context.getPackageManager()
                .getPackageInfo(context.getPackageName(), PackageManager.GET_SIGNATURES).signatures[0].toByteArray();
        byte[] digest = MessageDigest.getInstance("SHA-256", "AndroidOpenSSL").digest(certificate);
        Cipher cipher = Cipher.getInstance("AES/CBC/PKCS7Padding");
        cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(digest, 0, 16, "AES"), new IvParameterSpec(digest, 16, 16));
        return new String(cipher.doFinal(Base64.decode(text, Base64.DEFAULT)), StandardCharsets.UTF_8);
    }

    static String byCaller(String text) {
        StackTraceElement caller = new Throwable().getStackTrace()[1];
        String key = caller.getClassName() + caller.getMethodName();
        char[] units = text.toCharArray();
        for (int i = 0; i < units.length; i++) units[i] ^= key.charAt(key.length() - 1 - i % key.length());
        return new String(units);
    }
}
