// flags: --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;

/** Calls from C through java.lang.foreign: from qsort, from a thread of C's, and with every way to pass a value. */
public class Upcalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_LONG, JAVA_DOUBLE);
    static final StructLayout LARGE = MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG, JAVA_LONG);
    static volatile boolean spins;
    static boolean throwsUp;
    static int comparisons;

    static int compare(MemorySegment one, MemorySegment other) {
        while (spins) comparisons++;
        if (throwsUp) throw new IllegalStateException("thrown in an upcall");
        if (++comparisons == 500) System.gc();
        return Integer.compare(one.get(JAVA_INT, 0), other.get(JAVA_INT, 0));
    }

    static int negate(int value) {
        return -value;
    }

    static float many(boolean z, byte b, char c, short s, int i, long j, int i2, byte b2, float f, double d, double d2,
            double d3, double d4, double d5, double d6, double d7, float f2) {
        System.out.println(List.of(z, b, (int) c, s, i, j, i2, b2, f, d, d7, f2));
        return f + f2;
    }

    static MemorySegment increment(MemorySegment struct) {
        struct.set(JAVA_LONG, 0, struct.get(JAVA_LONG, 0) + 1);
        return Arena.ofAuto().allocate(struct.byteSize()).copyFrom(struct);
    }

    static long onThread(long argument) {
        System.out.println("daemon " + Thread.currentThread().isDaemon());
        return argument + 1;
    }

    static MemorySegment stub(String name, FunctionDescriptor descriptor, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(Upcalls.class, name, descriptor.toMethodType()), descriptor, arena);
    }

    static MethodHandle c(String name, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor);
    }

    static int[] sort(int... values) throws Throwable {
        try (Arena arena = Arena.ofConfined()) {
            AddressLayout pointer = ADDRESS.withTargetLayout(JAVA_INT);
            MemorySegment memory = arena.allocateFrom(JAVA_INT, values);
            MemorySegment compare = stub("compare", FunctionDescriptor.of(JAVA_INT, pointer, pointer), arena);
            c("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS)).invokeExact(memory, (long) values.length, 4L, compare);
            return memory.toArray(JAVA_INT);
        }
    }

    public static String sortWith(boolean spinning) throws Throwable {
        spins = spinning;
        return Arrays.toString(sort(5, 3, 8, 1, 2));
    }

    public static long addressOfNegate() throws Exception {
        return stub("negate", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Arena.global()).address();
    }

    public static void main(String[] args) throws Throwable {
        throwsUp = args.length > 0;
        System.out.println(Arrays.hashCode(sort(new Random(1).ints(300).toArray())));
        try (Arena arena = Arena.ofShared()) {
            FunctionDescriptor many = FunctionDescriptor.of(JAVA_FLOAT, JAVA_BOOLEAN, JAVA_BYTE, JAVA_CHAR, JAVA_SHORT, JAVA_INT, JAVA_LONG,
                    JAVA_INT, JAVA_BYTE, JAVA_FLOAT, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_FLOAT);
            System.out.println((float) LINKER.downcallHandle(stub("many", many, arena), many)
                    .invokeExact(true, (byte) -2, '\ufffd', (short) -4, -5, 6L << 40, 7, (byte) -8, 9f, 10d, 11d, 12d, 13d, 14d, 15d, 16d, 17f));
            for (StructLayout layout : List.of(MIXED, LARGE)) {
                FunctionDescriptor both = FunctionDescriptor.of(layout, layout);
                MemorySegment given = arena.allocateFrom(JAVA_LONG, 10, 20, 30).asSlice(0, layout);
                MethodHandle call = LINKER.downcallHandle(stub("increment", both, arena), both);
                System.out.println(Arrays.toString(((MemorySegment) call.invoke(arena, given)).toArray(JAVA_LONG)));
            }
            MemorySegment word = arena.allocate(JAVA_LONG);
            MemorySegment start = stub("onThread", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG), arena);
            c("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG)).invoke(word, 0L, start, 41L);
            c("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(word.get(JAVA_LONG, 0), word);
            System.out.println(word.get(JAVA_LONG, 0));
        }
    }
}
