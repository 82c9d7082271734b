import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Birds that steer by their neighbours, with small immutable vectors. */
public final class Flocking {
    private static final int FRAMES = 100;

    record Vec(double x, double y) {
        static final Vec ZERO = new Vec(0, 0);

        Vec plus(Vec o) { return new Vec(x + o.x, y + o.y); }
        Vec minus(Vec o) { return new Vec(x - o.x, y - o.y); }
        Vec times(double k) { return new Vec(x * k, y * k); }
        double length() { return Math.sqrt(x * x + y * y); }
        Vec limit(double most) { return length() > most ? times(most / length()) : this; }
    }

    static final class Bird {
        Vec place;
        Vec velocity = Vec.ZERO;

        Bird(Vec place) { this.place = place; }

        void fly(List<Bird> flock) {
            Vec steer = place.times(-0.001);
            for (Bird other : flock) {
                Vec offset = other.place.minus(place);
                double distance = offset.length();
                if (other == this || distance > 30) continue;
                steer = steer.plus(offset.times(distance < 10 ? -0.1 : 0.002));
                steer = steer.plus(other.velocity.minus(velocity).times(0.02));
            }
            velocity = velocity.plus(steer).limit(3);
            place = place.plus(velocity);
        }
    }

    public static long run() {
        Random random = new Random(5);
        List<Bird> flock = new ArrayList<>();
        while (flock.size() < 120) flock.add(new Bird(new Vec(random.nextInt(300), random.nextInt(300))));
        for (int frame = 0; frame < FRAMES; frame++) {
            for (Bird bird : flock) bird.fly(flock);
        }
        return flock.stream().mapToLong(bird -> Double.doubleToLongBits(bird.place.length())).sum();
    }

    public static void main(String[] a) {
        Harness.measure(a, Flocking::run);
    }
}
