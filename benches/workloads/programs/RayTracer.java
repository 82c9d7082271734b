import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** A ray tracer for mirrored spheres, with shadows. */
public final class RayTracer {
    private static final int ROWS = 300;

    record V(double x, double y, double z) {
        V along(V d, double t) { return new V(x + d.x * t, y + d.y * t, z + d.z * t); }
        double dot(V o) { return x * o.x + y * o.y + z * o.z; }

        V unit() {
            double length = Math.sqrt(dot(this));
            return new V(x / length, y / length, z / length);
        }
    }

    record Hit(double distance, Sphere sphere) {}

    record Sphere(V centre, double radius) {
        Optional<Hit> intersect(V origin, V direction) {
            V offset = centre.along(origin, -1);
            double b = offset.dot(direction), square = b * b - offset.dot(offset) + radius * radius;
            if (square < 0) return Optional.empty();
            return Optional.of(new Hit(b - Math.sqrt(square), this)).filter(hit -> hit.distance > 1e-6);
        }
    }

    private static final V SUN = new V(1, 2, -1).unit();
    private static final List<Sphere> SCENE = IntStream.range(0, 12)
            .mapToObj(i -> new Sphere(new V(i % 4 * 2 - 3, i / 4 * 2 - 2, 7 + i % 3), 0.95)).toList();

    static Hit cast(V origin, V direction) {
        Hit nearest = null;
        for (Sphere sphere : SCENE) {
            Hit hit = sphere.intersect(origin, direction).orElse(null);
            if (hit != null && (nearest == null || hit.distance < nearest.distance)) nearest = hit;
        }
        return nearest;
    }

    static double shade(V origin, V direction, int bounces) {
        Hit hit = cast(origin, direction);
        if (hit == null || bounces == 0) return 0.2;
        V point = origin.along(direction, hit.distance), normal = point.along(hit.sphere.centre, -1).unit();
        double light = cast(point, SUN) == null ? Math.max(0, normal.dot(SUN)) : 0;
        return 0.6 * light + 0.4 * shade(point, direction.along(normal, -2 * direction.dot(normal)), bounces - 1);
    }

    public static long run() {
        long sum = 0;
        for (int y = 0; y < ROWS; y++) {
            for (int x = 0; x < 300; x++) {
                V direction = new V(x / 300.0 - 0.5, (double) y / ROWS - 0.5, 1).unit();
                sum = sum * 31 + Double.doubleToLongBits(shade(new V(0, 0, 0), direction, 4));
            }
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, RayTracer::run);
    }
}
