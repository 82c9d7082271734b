package dalvik.system;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import tierup.android.Dex;

/** Loads classes from DEX. As on Android, a file that cannot be opened shows only when a class is not found. */
public class BaseDexClassLoader extends ClassLoader {
    private static final ClassLoader APPLICATION = BaseDexClassLoader.class.getClassLoader();

    private final List<Long> handles = new ArrayList<>();
    private final List<IOException> failures = new ArrayList<>();
    private final String path;
    private final URLClassLoader resources;

    public BaseDexClassLoader(String dexPath, File optimizedDirectory, String librarySearchPath, ClassLoader parent) {
        super(parent);
        path = dexPath;
        List<URL> urls = new ArrayList<>();
        for (String entry : dexPath.split(File.pathSeparator)) {
            if (entry.isEmpty()) {
                continue;
            }
            try {
                File file = new File(entry);
                urls.add(file.toURI().toURL());
                if (!file.isDirectory()) {
                    handles.add(Dex.open(entry));
                }
            } catch (IOException failure) {
                failures.add(failure);
            }
        }
        resources = new URLClassLoader(urls.toArray(new URL[0]), null);
    }

    BaseDexClassLoader(ByteBuffer[] buffers, ClassLoader parent) {
        this("", null, null, parent);
        for (ByteBuffer buffer : buffers) {
            byte[] contents = new byte[buffer.remaining()];
            buffer.duplicate().get(contents);
            try {
                handles.add(Dex.read(contents));
            } catch (IOException failure) {
                failures.add(failure);
            }
        }
    }

    /** Whether a device would have the class on its boot class path. */
    private static boolean isFramework(String name) {
        return name.startsWith("android.") || name.startsWith("dalvik.") || name.startsWith("org.json.");
    }

    private Class<?> define(String name) {
        synchronized (getClassLoadingLock(name)) {
            Class<?> found = findLoadedClass(name);
            for (int i = 0; found == null && i < handles.size(); i++) {
                found = Dex.define(handles.get(i), name, this);
            }
            return found;
        }
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> found = super.loadClass(name, resolve);
        // An app's own copy wins over the layer's, which shares this class's protection domain.
        boolean isLayer = found.getProtectionDomain() == BaseDexClassLoader.class.getProtectionDomain();
        Class<?> own = isLayer ? define(name) : null;
        return own != null ? own : found;
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        Class<?> found = define(name);
        if (found != null) {
            return found;
        }
        if (isFramework(name)) {
            return APPLICATION.loadClass(name);
        }
        ClassNotFoundException missing = new ClassNotFoundException("Didn't find class \"" + name + "\" on path: " + path);
        for (IOException failure : failures) {
            missing.addSuppressed(failure);
        }
        throw missing;
    }

    @Override
    protected URL findResource(String name) {
        return resources.findResource(name);
    }

    @Override
    protected Enumeration<URL> findResources(String name) throws IOException {
        return resources.findResources(name);
    }

    @Override
    public String toString() {
        return getClass().getName() + "[" + path + "]";
    }

    @Override
    @SuppressWarnings("deprecation")
    protected void finalize() {
        for (long handle : handles) {
            Dex.close(handle);
        }
    }
}
