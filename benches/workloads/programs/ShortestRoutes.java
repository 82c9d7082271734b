import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.stream.Stream;

/** Dijkstra's algorithm with a PriorityQueue over a graph of objects. */
public final class ShortestRoutes {
    private static final int TOWNS = 15_000;

    static class Town {
        final List<Road> roads = new ArrayList<>();
        int distance;
    }

    record Road(Town to, int length) {}

    record Visit(Town town, int distance) implements Comparable<Visit> {
        public int compareTo(Visit other) { return Integer.compare(distance, other.distance); }
    }

    static void explore(Town start) {
        PriorityQueue<Visit> queue = new PriorityQueue<>();
        start.distance = 0;
        queue.add(new Visit(start, 0));
        while (!queue.isEmpty()) {
            Visit visit = queue.poll();
            if (visit.distance() > visit.town().distance) continue;
            for (Road road : visit.town().roads) {
                int distance = visit.distance() + road.length();
                if (distance < road.to().distance) {
                    road.to().distance = distance;
                    queue.add(new Visit(road.to(), distance));
                }
            }
        }
    }

    public static long run() {
        Random random = new Random(11);
        List<Town> towns = Stream.generate(Town::new).limit(TOWNS).toList();
        for (Town town : towns) {
            for (int i = 0; i < 4; i++) {
                town.roads.add(new Road(towns.get(random.nextInt(TOWNS)), 1 + random.nextInt(99)));
            }
        }
        long sum = 0;
        for (Town start : towns.subList(0, 3)) {
            towns.forEach(town -> town.distance = Integer.MAX_VALUE);
            explore(start);
            for (Town town : towns) sum = sum * 31 + town.distance;
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, ShortestRoutes::run);
    }
}
