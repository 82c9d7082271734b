/** What the tests of the launcher run. */
public class Launched {
    public static void main(String[] args) {
        System.out.println(String.join("|", args));
    }

    public static class Unverifiable {
        static int answer() {
            return 77;
        }

        public static void main(String[] args) {
            System.out.println(answer());
        }
    }

    public static class Native {
        static native void unbound();

        public static void main(String[] args) {
            unbound();
        }
    }
}
