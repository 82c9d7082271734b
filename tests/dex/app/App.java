package app;

import android.os.Build;
import android.util.Base64;
import dalvik.system.DexClassLoader;
import dalvik.system.InMemoryDexClassLoader;
import dalvik.system.PathClassLoader;
import java.io.IOException;
import java.io.InputStream;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.function.Supplier;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** What the tests call as DEX. */
@App.Note(text = "app", numbers = {1, -2})
public class App {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        String text() default "";

        long[] numbers();
    }

    public static void main(String[] arguments) {
        System.out.println("DEX " + Arrays.toString(arguments));
    }

    static String resource(String name) throws IOException {
        try (InputStream stream = App.class.getResourceAsStream(name)) {
            return new String(stream.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    static String encrypt(String transformation, String provider) throws GeneralSecurityException {
        Cipher cipher = provider == null ? Cipher.getInstance(transformation) : Cipher.getInstance(transformation, provider);
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"), new IvParameterSpec(new byte[16]));
        return cipher.getAlgorithm() + " " + Base64.encodeToString(cipher.doFinal(new byte[3]), Base64.NO_WRAP);
    }

    static String device() {
        return Build.MODEL + " " + Build.VERSION.SDK_INT;
    }

    static Object context() {
        return new android.content.Context();
    }

    static Object fromPath(String path) throws ReflectiveOperationException {
        return plugin(new PathClassLoader(path, null));
    }

    static Object fromFile(String path) throws ReflectiveOperationException {
        return plugin(new DexClassLoader(path, null, null, App.class.getClassLoader()));
    }

    static Object fromMemory(byte[] dex) throws ReflectiveOperationException {
        return plugin(new InMemoryDexClassLoader(ByteBuffer.wrap(dex), App.class.getClassLoader()));
    }

    private static Object plugin(ClassLoader loader) throws ReflectiveOperationException {
        Class<?> plugin = loader.loadClass("plugin.Plugin");
        Object answer = ((Supplier<?>) plugin.getConstructor().newInstance()).get();
        return answer + " " + (plugin.getClassLoader() == loader) + " " + (loader.getResource("note.txt") != null);
    }

    private static String everything(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text) {
        return z + " " + b + " " + (int) c + " " + s + " " + i + " " + j + " " + f + " " + d + " " + text;
    }

    static synchronized byte[] xor(byte[] data, int key) {
        for (int i = 0; i < data.length; i++) {
            data[i] ^= key;
        }
        return data;
    }

    static int[][] pair(int[] numbers, String[] names) {
        return new int[][] {numbers, {names.length}};
    }

    static String units(int first, int second) {
        System.out.println("noise");
        return new String(new char[] {(char) first, (char) second});
    }

    static int divide(int a, int b) {
        return a / b;
    }

    static int overloaded(int a) {
        return 1;
    }

    static int overloaded(int a, int b) {
        return 2;
    }

    static void spin(boolean forever) {
        while (forever) {}
    }

    String greet(String name) {
        return "hello " + name;
    }
}
