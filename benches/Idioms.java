import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.math.*;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.function.*;
import java.util.regex.*;
import java.util.stream.*;
import java.util.zip.*;

/**
 * Many small pieces of everyday Java, for finding one that is far slower than on HotSpot.
 * Each public method is one. Prints its name, its best time in nanoseconds and its checksum.
 */
public final class Idioms {
    static final int[] INTS = new Random(1).ints(20_000).toArray();
    static final String[] WORDS = new Random(2).ints(5_000, 0, 1 << 22).mapToObj(n -> Integer.toString(n, 30)).toArray(String[]::new);
    static final String TEXT = String.join(" ", WORDS), WIDE_TEXT = TEXT.replace('a', '\u03b1');
    static final byte[] BYTES = TEXT.getBytes(StandardCharsets.UTF_8);
    static Object sink;

    enum Suit { CLUBS, DIAMONDS, HEARTS, SPADES }
    record Point(int x, int y) {}
    interface Shape { int area(); }
    static final class Node { Node next; int value; Node(Node next, int value) { this.next = next; this.value = value; } }

    public static long sortInts() { int[] a = INTS.clone(); Arrays.sort(a); return a[100]; }
    public static long sortDoubles() { double[] a = Arrays.stream(INTS).asDoubleStream().toArray(); Arrays.sort(a); return (long) a[100]; }
    public static long sortStrings() { String[] a = WORDS.clone(); Arrays.sort(a); return a[100].hashCode(); }
    public static long sortByKey() {
        List<String> list = new ArrayList<>(List.of(WORDS));
        list.sort(Comparator.comparingInt(String::length).thenComparing(Comparator.reverseOrder()));
        return list.get(100).hashCode();
    }
    public static long treeMap() { var m = new TreeMap<Integer, Integer>(); for (int n : INTS) m.merge(n >> 20, 1, Integer::sum); return m.size(); }
    public static long recordKeys() { var s = new HashSet<Point>(); for (int n : INTS) s.add(new Point(n & 127, n >> 26)); return s.size(); }
    public static long identityMap() { var m = new IdentityHashMap<Object, Object>(); for (int i = 0; i < 5000; i++) m.put(new Object(), m); return m.size(); }
    public static long weakMap() { var m = new WeakHashMap<String, String>(); for (String w : WORDS) m.put(w, w); return m.size(); }
    public static long concurrentMap() { var m = new ConcurrentHashMap<Integer, Integer>(); for (int n : INTS) m.merge(n >> 20, 1, Integer::sum); return m.size(); }
    public static long skipList() { var m = new ConcurrentSkipListSet<String>(); Collections.addAll(m, WORDS); return m.size(); }
    public static long priorityQueue() { var q = new PriorityQueue<Long>(); for (int n : INTS) { q.add((long) n); if (q.size() > 500) q.poll(); } return q.peek(); }
    public static long deque() { var q = new ArrayDeque<Integer>(); long s = 0; for (int n : INTS) { q.add(n); if (n % 3 == 0) s += q.poll(); } return s; }
    public static long smallLists() { long s = 0; for (int n : INTS) { var l = new ArrayList<>(List.of(n, 1, 2)); l.add(3); for (int v : l) s += v; } return s; }
    public static long bitSet() {
        var b = new BitSet();
        for (int i = 2; i < 500; i = b.nextClearBit(i + 1)) for (int j = i * i; j < 250_000; j += i) b.set(j);
        return b.cardinality();
    }
    public static long enums() {
        var m = new EnumMap<Suit, Integer>(Suit.class);
        for (int n : INTS) m.merge(Suit.values()[n & 3], 1, Integer::sum);
        return m.get(Suit.HEARTS);
    }
    public static long grouping() { return Stream.of(WORDS).collect(Collectors.groupingBy(w -> w.charAt(0), Collectors.counting())).size(); }
    public static long shortStreams() { long s = 0; for (int i = 0; i < 3000; i++) s += Stream.of(i, 2, 3).filter(n -> n > 2).map(n -> n * 2).toList().size(); return s; }
    public static long concatenation() { long s = 0; for (String w : WORDS) s += ("<" + w + ":" + s + ">").length(); return s; }
    public static long builder() { var b = new StringBuilder(); for (int n : INTS) b.append(n).append(',').append("ab"); return b.toString().hashCode(); }
    public static long format() { long s = 0; for (int i = 0; i < 500; i++) s += String.format("%5d %s %.2f", i, WORDS[i], i / 7.0).length(); return s; }
    public static long doubleText() { long s = 0; for (int i = 0; i < 3000; i++) s += (long) Double.parseDouble(Double.toString(INTS[i] / 7.0)); return s; }
    public static long splitAndCase() { long s = 0; for (String w : TEXT.split(" ")) s += w.toUpperCase().trim().replace("A", "bb").length(); return s; }
    public static long wideText() { long s = 0; for (int i = 0; i < WIDE_TEXT.length(); i++) if (Character.isLetter(WIDE_TEXT.charAt(i))) s++; return s + WIDE_TEXT.indexOf("zzzz"); }
    public static long utf8() { return new String(WIDE_TEXT.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8).length() + new String(BYTES, StandardCharsets.UTF_8).length(); }
    public static long regex() { return Pattern.compile("\\b([a-f]+)\\d(\\w*)").matcher(TEXT).results().count(); }
    public static long intern() { long s = 0; for (String w : WORDS) s += new String(w).intern().length(); return s; }
    public static long stringSwitch() {
        long s = 0;
        for (String w : WORDS) s += switch (w.substring(0, 1)) { case "1" -> 1; case "2" -> 5; case "3", "4" -> 7; default -> 0; };
        return s;
    }
    public static long lines() throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var out = new PrintStream(bytes)) { for (String w : WORDS) out.println(w); }
        return new BufferedReader(new InputStreamReader(new ByteArrayInputStream(bytes.toByteArray()))).lines().count();
    }
    public static long dataStream() throws IOException { var out = new DataOutputStream(new ByteArrayOutputStream()); for (int n : INTS) { out.writeInt(n); out.write(n); } return out.size(); }
    public static long serialization() throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) { for (int i = 0; i < 300; i++) out.writeObject(new ArrayList<>(List.of(i, WORDS[i]))); }
        var in = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()));
        long s = 0;
        for (int i = 0; i < 300; i++) s += in.readObject().hashCode();
        return s;
    }
    static final ByteBuffer HEAP = ByteBuffer.allocate(80_000), DIRECT = ByteBuffer.allocateDirect(80_000);
    static long roundTrip(ByteBuffer b) { b.clear(); for (int n : INTS) b.putInt(n); b.flip(); long s = 0; while (b.hasRemaining()) s += b.getShort(); return s; }
    public static long buffers() { return roundTrip(HEAP) + roundTrip(DIRECT); }
    public static long checksums() throws Exception {
        var c = new CRC32C();
        c.update(BYTES);
        return c.getValue() + java.security.MessageDigest.getInstance("SHA-256").digest(Base64.getDecoder().decode(Base64.getEncoder().encode(BYTES)))[0];
    }
    public static long bigInteger() { var n = BigInteger.ONE; for (int i = 1; i < 1000; i++) n = n.multiply(BigInteger.valueOf(i)).add(n.shiftRight(3)); return n.toString().hashCode(); }
    public static long bigDecimal() { var n = BigDecimal.ONE; for (int i = 1; i < 2000; i++) n = n.add(BigDecimal.valueOf(i, 2).divide(BigDecimal.valueOf(7), MathContext.DECIMAL64)); return n.longValue(); }
    public static long dates() { long s = 0; for (int i = 0; i < 300; i++) s += LocalDateTime.parse(LocalDateTime.of(2020, 1, 1, 0, 0).plusHours(i * 31L).format(DateTimeFormatter.ISO_DATE_TIME)).getDayOfYear(); return s; }
    public static long random() { var r = new Random(3); double s = 0; for (int i = 0; i < 20_000; i++) s += r.nextInt(100) + r.nextDouble(); return (long) s; }
    public static long transcendental() { double s = 0; for (int i = 1; i < 10_000; i++) s += Math.sin(i) + Math.log(i) + Math.exp(1.0 / i) + Math.pow(i, 0.3) + Math.atan2(i, 5); return (long) s; }
    public static long rounding() { long s = 0; for (int n : INTS) s += Math.round(n / 3.0) + (int) Math.max(n * 0.5, 7) + (long) Math.floor(n * 0.1) + Math.floorMod(n, 13); return s; }
    public static long modularPower() { long m = 1_000_000_007L, s = 1; for (int n : INTS) s = (s * s + (n & 0xffff)) % m; return s; }
    public static long gcd() { long s = 0; for (int i = 1; i < 5000; i++) { int a = INTS[i] >>> 1, b = i; while (b != 0) { int t = a % b; a = b; b = t; } s += a; } return s; }
    public static long editDistance() {
        int n = 400;
        int[][] d = new int[n + 1][n + 1];
        for (int i = 0; i <= n; i++) for (int j = 0; j <= n; j++)
            d[i][j] = i == 0 || j == 0 ? i + j : Math.min(Math.min(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + (TEXT.charAt(i) == TEXT.charAt(j + n) ? 0 : 1));
        return d[n][n];
    }
    static final double[] GRID = new double[128 * 128], NEXT = new double[128 * 128];
    public static long stencil() {
        GRID[5000] = 1e6;
        for (int k = 0; k < 10; k++) for (int y = 1; y < 127; y++) for (int x = 1; x < 127; x++) { int i = y * 128 + x; NEXT[i] = (GRID[i - 1] + GRID[i + 1] + GRID[i - 128] + GRID[i + 128]) / 4; }
        return (long) NEXT[5001];
    }
    public static long histogram() { int[] h = new int[256]; for (int k = 0; k < 5; k++) for (byte b : BYTES) h[b & 255]++; return h['a']; }
    public static long binarySearch() { int[] a = IntStream.range(0, 4096).map(i -> i << 19).toArray(); long s = 0; for (int n : INTS) s += Arrays.binarySearch(a, n >>> 1); return s; }
    public static long smallArrays() { long s = 0; for (int n : INTS) { int[] a = new int[n & 15]; Arrays.fill(a, n); sink = Arrays.copyOf(a, 9); s += Arrays.hashCode(a); } return s; }
    public static long smallMatrices() { long s = 0; for (int i = 0; i < 5000; i++) { double[][] m = new double[3][3]; m[1][i % 3] = i; sink = m; s += m[1][1]; } return s; }
    public static long largeArrays() { long s = 0; for (int i = 0; i < 20; i++) { int[] a = new int[100_000 + i]; sink = a; for (int j = 0; j < a.length; j += 16) s += ++a[j]; } return s; }
    static final Node[] TENURED = new Node[1 << 18];
    public static long survivors() { int at = TENURED[0] == null ? 1 : TENURED[0].value; for (int n : INTS) TENURED[(n + at) >>> 14] = new Node(null, n); TENURED[0] = new Node(null, at * 69069 + 1); return 0; }
    static final Shape[] SHAPES = {() -> 1, () -> 2, () -> 3, () -> 4, () -> 5, () -> 6, () -> 7, () -> 8};
    public static long megamorphic() { long s = 0; for (int i = 0; i < 100_000; i++) s += SHAPES[i & 7].area(); return s; }
    static int fail(int depth) { if (depth == 0) throw new IllegalStateException("deep"); return fail(depth - 1) + 1; }
    public static long stackTraces() { long s = 0; for (int i = 0; i < 300; i++) try { fail(i & 15); } catch (IllegalStateException e) { s++; } return s; }
    static final Method GETTER = Point.class.getRecordComponents()[0].getAccessor();
    public static long reflectiveCalls() throws Exception { long s = 0; var p = new Point(1, 2); for (int i = 0; i < 10_000; i++) s += (Integer) GETTER.invoke(p); return s; }
    public static long reflectiveFields() throws Exception { Field f = Node.class.getDeclaredField("value"); var n = new Node(null, 0); for (int i = 0; i < 10_000; i++) f.set(n, f.getInt(n) + 1); return n.value; }
    public static long classQueries() { long s = 0; Object[] all = {1, "", 2.0, INTS}; for (int i = 0; i < 20_000; i++) { Class<?> c = all[i & 3].getClass(); s += c.getSimpleName().length() + (Number.class.isAssignableFrom(c) ? 1 : 0) + (c.getSuperclass() == Object.class ? 1 : 0); } return s; }
    public static long proxies() {
        var p = (IntUnaryOperator) Proxy.newProxyInstance(Idioms.class.getClassLoader(), new Class<?>[] {IntUnaryOperator.class}, (o, m, a) -> a[0]);
        long s = 0;
        for (int n : INTS) s += p.applyAsInt(n);
        return s;
    }
    static MethodHandle handle;
    public static long methodHandles() throws Throwable {
        if (handle == null) handle = MethodHandles.insertArguments(MethodHandles.lookup().findStatic(Math.class, "max", MethodType.methodType(int.class, int.class, int.class)), 0, 7);
        long s = 0;
        for (int n : INTS) s += (int) handle.invokeExact(n);
        return s;
    }
    static final ThreadLocal<int[]> LOCAL = ThreadLocal.withInitial(() -> new int[1]);
    public static long threadLocal() { LOCAL.get()[0] = 0; for (int n : INTS) LOCAL.get()[0] += n; return LOCAL.get()[0]; }
    public static long locks() { var l = new ReentrantLock(); var n = new AtomicLong(); for (int v : INTS) { l.lock(); try { n.addAndGet(v); } finally { l.unlock(); } } return n.get(); }
    public static long clock() { long s = 0; for (int i = 0; i < 5000; i++) s += System.nanoTime() == System.currentTimeMillis() ? 1 : 0; return s; }
    static final ExecutorService POOL = Executors.newFixedThreadPool(2);
    static void together(Runnable task) throws Exception { for (var f : POOL.invokeAll(List.of(Executors.callable(task), Executors.callable(task)))) f.get(); }
    public static long contendedMonitor() throws Exception { var b = new StringBuffer(); together(() -> { for (int i = 0; i < 50_000; i++) b.append('x'); }); return b.length(); }
    public static long sharedMonitors() throws Exception { int[][] cells = new int[256][1]; together(() -> { for (int n : INTS) synchronized (cells[n & 255]) { cells[n & 255][0]++; } }); return cells[7][0]; }
    public static long parallelAllocation() throws Exception { together(() -> { for (int k = 0; k < 300; k++) { Node n = null; for (int i = 0; i < 1000; i++) n = new Node(n, i); sink = n; } }); return 0; }
    public static long blockingQueue() throws Exception {
        var q = new ArrayBlockingQueue<Integer>(64);
        var sum = POOL.submit(() -> { long s = 0; for (int i = 0; i < 5000; i++) s += q.take(); return s; });
        for (int i = 0; i < 5000; i++) q.put(i);
        return sum.get();
    }
    public static long waitAndNotify() throws Exception {
        int[] turn = {0};
        together(() -> { synchronized (turn) { for (int i = 0; i < 100; i++) { turn[0]++; turn.notify(); try { if (turn[0] < 200) turn.wait(); } catch (InterruptedException e) { return; } } } });
        return turn[0];
    }
    public static long futures() { var f = CompletableFuture.completedFuture(0); for (int i = 0; i < 2000; i++) f = f.thenApplyAsync(n -> n + 1, POOL); return f.join(); }
    public static long threads() throws Exception { var n = new AtomicInteger(); for (int i = 0; i < 10; i++) { var t = new Thread(n::incrementAndGet); t.start(); t.join(); } return n.get(); }

    /** The arguments are the milliseconds for each idiom, and the names of those to run, or none for all. */
    public static void main(String[] args) throws Exception {
        List<String> chosen = List.of(args).subList(1, args.length);
        Method[] methods = Idioms.class.getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::getName));
        for (Method method : methods) {
            if (!Modifier.isPublic(method.getModifiers()) || method.getParameterCount() > 0) continue;
            if (!chosen.isEmpty() && !chosen.contains(method.getName())) continue;
            long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000, best = Long.MAX_VALUE;
            Object checksum;
            do {
                long start = System.nanoTime();
                checksum = method.invoke(null);
                for (int i = 1; i < 16; i++) method.invoke(null); // enough for some collections to count
                best = Math.min(best, (System.nanoTime() - start) / 16);
            } while (System.nanoTime() < end);
            System.out.println(method.getName() + " " + best + " " + checksum);
        }
        POOL.shutdown();
    }
}
