package tierup.android;

import java.io.IOException;

/** The VM's side of the DEX class loaders. A handle stands for all the DEX files of one container. */
public final class Dex {
    private Dex() {}

    public static native long open(String path) throws IOException;

    public static native long read(byte[] contents) throws IOException;

    /** Defines the class in {@code loader}, or returns null if the container lacks it. */
    public static native Class<?> define(long handle, String name, ClassLoader loader);

    /** Classes that were defined stay usable. */
    public static native void close(long handle);
}
