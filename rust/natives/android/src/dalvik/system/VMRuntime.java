package dalvik.system;

import java.lang.reflect.Array;

/** What the real framework's collections ask of the runtime. */
public final class VMRuntime {
    private static final VMRuntime RUNTIME = new VMRuntime();

    private VMRuntime() {}

    public static VMRuntime getRuntime() {
        return RUNTIME;
    }

    public Object newUnpaddedArray(Class<?> componentType, int minLength) {
        return Array.newInstance(componentType, minLength);
    }

    public boolean is64Bit() {
        return true;
    }
}
