import java.util.LinkedList;
import java.util.List;
import java.util.Random;

/** Cars and lorries that accelerate, brake and dawdle on a circular road. */
public final class RingRoad {
    private static final int TICKS = 1_500;
    private static final int LENGTH = 6000;

    static class Car {
        int position;
        int speed;
        Car ahead;

        int topSpeed() { return 7; }

        void decide(Random random) {
            int gap = Math.floorMod(ahead.position - position - 1, LENGTH);
            speed = Math.min(Math.min(speed + 1, topSpeed()), gap);
            if (speed > 0 && random.nextInt(10) == 0) speed--;
        }
    }

    static class Lorry extends Car {
        @Override
        int topSpeed() { return 4; }
    }

    public static long run() {
        Random random = new Random(2);
        List<Car> cars = new LinkedList<>();
        for (int at = 0; at < LENGTH; at += 10) {
            Car car = random.nextInt(6) == 0 ? new Lorry() : new Car();
            car.position = at;
            cars.add(car);
        }
        for (int i = 0; i < cars.size(); i++) cars.get(i).ahead = cars.get((i + 1) % cars.size());
        long distance = 0;
        for (int tick = 0; tick < TICKS; tick++) {
            cars.forEach(car -> car.decide(random));
            for (Car car : cars) {
                car.position = (car.position + car.speed) % LENGTH;
                distance += car.speed;
            }
        }
        return distance;
    }

    public static void main(String[] a) {
        Harness.measure(a, RingRoad::run);
    }
}
