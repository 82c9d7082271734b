import java.lang.ref.WeakReference;

/** A caller does not keep alive what it only passed, but does keep what it has yet to pass or to use. */
public class ReleasedArguments {
    static boolean collects;

    static boolean isCollected(Object payload) {
        WeakReference<Object> watch = new WeakReference<>(payload);
        payload = null;
        if (collects) System.gc();
        return watch.get() == null;
    }

    static class Late {
        static {
            System.gc();
        }

        static String show(Object first, Object second) {
            return first + " " + second;
        }
    }

    static class Holder {
        final boolean wasCollected;

        Holder(long padding, Object payload) {
            WeakReference<Object> watch = new WeakReference<>(payload);
            payload = null;
            if (collects) System.gc();
            wasCollected = watch.get() == null;
        }
    }

    static void fail(Object payload) {
        payload = null;
        if (collects) System.gc();
        throw new IllegalStateException();
    }

    static String round() {
        String text = isCollected(new int[4]) + " " + new Holder(1, new StringBuilder()).wasCollected;
        Object kept = new StringBuilder("kept");
        text += " " + isCollected(kept) + " " + kept;
        Object handled = new StringBuilder("handled");
        try {
            fail(handled);
        } catch (IllegalStateException expected) {
            text += " " + handled;
        }
        return text;
    }

    public static void main(String[] args) {
        System.out.println(Late.show(new StringBuilder("before"), new StringBuilder("initialisation")));
        for (int turn = 0; turn < 3000; turn++) {
            collects = turn % 1000 == 0;
            String text = round();
            if (collects) System.out.println(text);
        }
    }
}
