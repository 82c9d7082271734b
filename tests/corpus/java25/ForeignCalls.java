// flags: --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;

/** Calls into the C library: registers, the stack, variadic arguments, structs, errno and arrays of the heap. */
public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle LDEXP = function("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT));

    static MethodHandle function(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor, options);
    }

    public static void main(String[] args) throws Throwable {
        double sum = 0;
        for (int i = 0; i < 3000; i++) sum += (double) LDEXP.invokeExact(i + 0.5, -(i % 9));
        System.out.println(sum + " " + function("fabsf", FunctionDescriptor.of(JAVA_FLOAT, JAVA_FLOAT)).invoke(-2.5f));
        System.out.println(function("abs", FunctionDescriptor.of(JAVA_BYTE, JAVA_INT)).invoke(-456) + " " + LINKER.defaultLookup().find("absent"));
        byte[] array = new byte[8];
        function("memset", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_LONG), Linker.Option.critical(true)).invoke(MemorySegment.ofArray(array).asSlice(2), 7, 3L);
        System.out.println(java.util.Arrays.toString(array));

        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(200);
            FunctionDescriptor many = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_INT, JAVA_INT, ADDRESS, JAVA_LONG);
            Object count = function("snprintf", many, Linker.Option.firstVariadicArg(3))
                    .invoke(text, 200L, arena.allocateFrom("%d %.2f %ld %d %d %s %lx"), -1, 2.5, 3L, 4, -5, arena.allocateFrom("six"), -7L);
            System.out.println(count + " " + text.getString(0));

            MemorySegment parts = (MemorySegment) function("ldiv", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG)).invoke(arena, -47L, 5L);
            StructLayout complex = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_DOUBLE);
            MemorySegment root = (MemorySegment) function("csqrt", FunctionDescriptor.of(complex, complex)).invoke(arena, arena.allocateFrom(JAVA_DOUBLE, 3, 4));
            System.out.println(parts.get(JAVA_LONG, 0) + " " + parts.get(JAVA_LONG, 8) + " " + root.get(JAVA_DOUBLE, 0) + " " + root.get(JAVA_DOUBLE, 8));

            MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
            Object status = function("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno")).invoke(errno, -1);
            System.out.println(status + " " + errno.get(JAVA_INT, 0) + " " + SymbolLookup.libraryLookup("libm.so.6", arena).find("cos").isPresent());
        }
    }
}
