import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;

/** Weak, soft and phantom references, queues, cleaners and finalizers. */
public class References {
    static final CountDownLatch FINALIZED = new CountDownLatch(1), CLEANED = new CountDownLatch(1);
    static volatile Finalizable resurrected;
    static Object strong = new int[] {1};

    static class Finalizable {
        final int[] payload = {42};

        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            resurrected = this;
            FINALIZED.countDown();
        }
    }

    static boolean eventually(java.util.function.BooleanSupplier condition) throws InterruptedException {
        for (int i = 0; i < 200 && !condition.getAsBoolean(); i++) {
            System.gc();
            Thread.sleep(5);
        }
        return condition.getAsBoolean();
    }

    public static void main(String[] args) throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> kept = new WeakReference<>(strong, queue), dropped = new WeakReference<>(new Object(), queue);
        Reference<Object> soft = new SoftReference<>(new int[] {7}), behindSoft = new WeakReference<>(soft.get());
        System.gc();
        System.out.println((kept.get() == strong) + " " + dropped.get() + " " + (queue.remove(20_000) == dropped) + " " + queue.poll());
        System.out.println(((int[]) soft.get())[0] + " " + (behindSoft.get() == soft.get()));

        Reference<Object> phantom = new PhantomReference<>(strong, queue);
        System.out.println(phantom.get() + " " + phantom.refersTo(strong));
        strong = null;
        System.gc();
        System.out.println(Set.of(queue.remove(20_000), queue.remove(20_000)).equals(Set.of(kept, phantom)) + " " + phantom.refersTo(null));

        Reference<Object> manual = new WeakReference<>("literal", queue);
        System.out.println(manual.enqueue() + " " + manual.enqueue() + " " + manual.get() + " " + (queue.poll() == manual));

        Map<Object, Integer> map = new WeakHashMap<>();
        List<Object> keys = new ArrayList<>();
        for (int i = 0; i < 3000; i++) {
            keys.add(new Object());
            map.put(keys.get(i), i);
        }
        keys.subList(10, 3000).clear();
        System.out.println(eventually(() -> map.size() == 10) + " " + map.get(keys.get(9)));

        Cleaner.create().register(new Object(), CLEANED::countDown);
        System.out.println("cleaned " + eventually(() -> CLEANED.getCount() == 0));

        Reference<Object> beforeFinalizer = new WeakReference<>(new Finalizable());
        System.out.println("finalized " + eventually(() -> FINALIZED.getCount() == 0));
        System.gc();
        System.out.println(resurrected.payload[0] + " " + beforeFinalizer.get());
    }
}
