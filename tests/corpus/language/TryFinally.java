/** Handler selection, finally on every way out, try-with-resources, and locals as the handler sees them. */
public class TryFinally {
    static StringBuilder log = new StringBuilder();

    static class Resource implements AutoCloseable {
        final String name;
        Resource(String name) { this.name = name; }
        public void close() {
            log.append("close-").append(name).append(' ');
            if (name.startsWith("bad")) throw new IllegalStateException(name);
        }
    }

    static void raise(int kind) throws Exception {
        switch (kind) {
            case 1: throw new IllegalArgumentException("one");
            case 2: throw new java.io.IOException("two");
            case 3: throw new AssertionError("three");
            case 4: throw null;
            case 5: log.append(kind / (kind - 5));
        }
    }

    static int nested(int kind) throws Exception {
        int stage = 0;
        try {
            try {
                stage = 1;
                raise(kind);
                return stage = 2;
            } catch (IllegalArgumentException | ArithmeticException e) {
                stage += 10;
                raise(kind + 1);
            } finally {
                log.append("inner").append(stage).append(' ');
                stage += 100;
            }
        } catch (RuntimeException e) {
            return -stage;
        } finally {
            log.append("outer").append(stage).append(' ');
        }
        return stage;
    }

    @SuppressWarnings("finally")
    static long overridden(int kind) {
        long count = 0;
        for (int i = 0; i < 4; i++) {
            try {
                raise(kind + i);
                if (i == 2) return -1;
            } finally {
                count = count * 10 + i;
                continue;
            }
        }
        return count;
    }

    static void resources(int kind) throws Exception {
        try (Resource a = new Resource("bad1"); Resource none = null; Resource b = new Resource(kind % 2 == 0 ? "good" : "bad2")) {
            raise(kind);
        }
    }

    static int states(int[] a, Object o, int d) {
        int i = 0;
        long l = 0;
        double x = 0;
        try {
            i = 1;
            l = a[d];
            x = 2.5;
            i = 10 / d;
            l += ((String) o).length();
            x = -x;
            return 0;
        } catch (RuntimeException e) {
            return (int) (i + l * 100 + x * 10_000);
        }
    }

    public static void main(String[] args) {
        for (int kind = 0; kind <= 6; kind++) {
            try {
                log.append(nested(kind)).append(' ');
            } catch (Throwable t) {
                log.append(t.getClass().getName()).append(' ');
            }
            try {
                resources(kind);
            } catch (Throwable t) {
                log.append(t.getClass().getName()).append(java.util.Arrays.toString(t.getSuppressed()));
            }
            System.out.println(log.append(overridden(kind)));
            log.setLength(0);
        }
        long sum = 0;
        for (int i = 0; i < 3000; i++) sum = sum * 3 + states(i % 7 == 0 ? null : new int[] {4, 5}, i % 5 == 0 ? i : "abc", i % 3);
        System.out.println(sum);
    }
}
