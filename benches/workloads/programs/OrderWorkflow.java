import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Orders from a builder pass through a state machine that notifies observers. */
public final class OrderWorkflow {
    private static final int ORDERS = 50_000;

    enum State { NEW, PAID, SHIPPED, RETURNED, CLOSED }

    record Order(String customer, int cents, Optional<String> coupon) {}

    static final class Builder {
        private String customer;
        private String coupon;
        private int cents;

        Builder customer(String value) { customer = value; return this; }
        Builder coupon(String value) { coupon = value; return this; }
        Builder item(int price) { cents += price; return this; }
        Order build() { return new Order(Objects.requireNonNull(customer), cents, Optional.ofNullable(coupon)); }
    }

    private final Map<State, List<Consumer<Order>>> observers = new EnumMap<>(State.class);

    void on(State state, Consumer<Order> observer) {
        observers.computeIfAbsent(state, key -> new CopyOnWriteArrayList<>()).add(observer);
    }

    void process(Order order) {
        for (State state = State.NEW; state != State.CLOSED; ) {
            for (Consumer<Order> observer : observers.getOrDefault(state, List.of())) observer.accept(order);
            state = switch (state) {
                case NEW -> order.cents() > 9000 ? State.CLOSED : State.PAID;
                case PAID -> State.SHIPPED;
                case SHIPPED -> order.cents() % 9 == 0 ? State.RETURNED : State.CLOSED;
                default -> State.CLOSED;
            };
        }
    }

    public static long run() {
        OrderWorkflow shop = new OrderWorkflow();
        Map<String, Integer> revenue = new TreeMap<>();
        AtomicLong discounts = new AtomicLong();
        shop.on(State.PAID, order -> revenue.merge(order.customer(), order.cents(), Integer::sum));
        shop.on(State.PAID, order -> order.coupon().map(String::length).ifPresent(discounts::addAndGet));
        shop.on(State.RETURNED, order -> revenue.merge(order.customer(), -order.cents(), Integer::sum));
        Random random = new Random(25);
        for (int i = 0; i < ORDERS; i++) {
            Builder builder = new Builder().customer("c" + random.nextInt(400)).item(random.nextInt(9999)).item(250);
            shop.process((i % 4 == 0 ? builder.coupon("SPRING") : builder).build());
        }
        return 31L * revenue.hashCode() + discounts.get();
    }

    public static void main(String[] a) {
        Harness.measure(a, OrderWorkflow::run);
    }
}
