import java.util.*;
import java.util.stream.*;

/** Random operations on the standard collections, sorting, the helpers of Arrays, and streams. */
public class CollectionClasses {
    record Colliding(int id) implements Comparable<Colliding> {
        public int hashCode() { return id % 3; }
        public int compareTo(Colliding other) { return id - other.id; }
    }

    public static void main(String[] args) {
        for (Map<Colliding, Integer> map : List.<Map<Colliding, Integer>>of(new HashMap<>(), new LinkedHashMap<>(4, 0.5f, true), new TreeMap<>(), new Hashtable<>())) {
            Random random = new Random(2);
            for (int i = 0; i < 3000; i++) {
                Colliding key = new Colliding(random.nextInt(100));
                if (random.nextInt(3) == 0) map.remove(key);
                else map.merge(key, i, Integer::sum);
            }
            System.out.println(map.size() + " " + map.hashCode() + " " + List.copyOf(map.values()).subList(0, 8));
        }
        for (Collection<Long> items : List.<Collection<Long>>of(new ArrayList<>(), new LinkedList<>(), new ArrayDeque<>(), new PriorityQueue<>(), new Vector<>(), new HashSet<>())) {
            for (long i = 0; i < 2000; i++) items.add(i * i % 1013);
            items.removeIf(n -> n % 3 == 0);
            System.out.println(items.size() + " " + Arrays.hashCode(items.toArray(new Long[0])));
            try {
                for (Long item : items) items.add(-item - 1);
            } catch (ConcurrentModificationException e) {
                System.out.println(e);
            }
        }

        Random random = new Random(3);
        for (int length : new int[] {0, 1, 7, 8, 9, 33, 64, 1000, 5000}) {
            int[] ints = random.ints(length, -500, 500).toArray(), other = ints.clone();
            double[] doubles = Arrays.stream(ints).mapToDouble(i -> i == 0 ? Double.NaN : 1.0 / i % 0.25).toArray();
            long[] longs = random.longs(length).toArray();
            Integer[] boxes = Arrays.stream(ints).boxed().toArray(Integer[]::new);
            if (length > 0) other[length - 1]++;
            System.out.print(Arrays.mismatch(ints, other) + " " + Arrays.equals(ints, other) + " " + Arrays.compare(ints, other) + " ");
            Arrays.sort(ints);
            Arrays.sort(longs);
            Arrays.sort(doubles);
            Arrays.sort(boxes, Comparator.comparing(Math::abs));
            Arrays.fill(other, length / 3, length / 2, 7);
            System.out.println(Arrays.deepHashCode(new Object[] {ints, longs, doubles, boxes, Arrays.copyOfRange(other, 0, length + 3)}) + " " + Arrays.binarySearch(ints, 0));
        }

        BitSet composite = new BitSet();
        for (int i = 2; i < 100; i++) for (int j = i * i; j < 10_000; j += i) composite.set(j);
        System.out.println(IntStream.range(2, 10_000).filter(i -> !composite.get(i)).summaryStatistics().getSum());
        System.out.println(Stream.iterate(1, i -> i * 3 % 101).limit(500).distinct().flatMap(i -> Stream.of(i, -i)).sorted().skip(90).map(String::valueOf)
                .collect(Collectors.groupingBy(String::length, TreeMap::new, Collectors.joining("|"))).toString());
        System.out.println((Integer.valueOf(127) == Integer.valueOf(127)) + " " + (Integer.valueOf(128) == Integer.valueOf(128)));
    }
}
