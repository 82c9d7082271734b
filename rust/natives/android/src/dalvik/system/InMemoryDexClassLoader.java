package dalvik.system;

import java.nio.ByteBuffer;

public final class InMemoryDexClassLoader extends BaseDexClassLoader {
    public InMemoryDexClassLoader(ByteBuffer buffer, ClassLoader parent) {
        super(new ByteBuffer[] {buffer}, parent);
    }

    public InMemoryDexClassLoader(ByteBuffer[] buffers, ClassLoader parent) {
        super(buffers, parent);
    }

    public InMemoryDexClassLoader(ByteBuffer[] buffers, String librarySearchPath, ClassLoader parent) {
        super(buffers, parent);
    }
}
