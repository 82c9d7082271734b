/** The helpful message of a NullPointerException, for each kind of instruction and of source. */
public class NullMessages {
    static NullMessages shared;
    static int[][] grid = new int[2][];
    NullMessages next;
    long value;
    double[] doubles;
    Object[] objects = new Object[3];

    static NullMessages none(int i, String s, long[][] a) { return null; }

    NullMessages self() { return this; }

    void fail(int kind, String text, Integer boxed, Runnable task) throws Exception {
        NullMessages local = null;
        byte[] bytes = null;
        int index = 1;
        switch (kind) {
            case 0 -> value = local.value;
            case 1 -> next.value = 1;
            case 2 -> shared.next.value++;
            case 3 -> value = doubles.length;
            case 4 -> doubles[0] = 1;
            case 5 -> value = bytes[0];
            case 6 -> grid[index][0] = 1;
            case 7 -> value = grid[1][0];
            case 8 -> objects[2].hashCode();
            case 9 -> text.regionMatches(true, 0, "", 0, 0);
            case 10 -> task.run();
            case 11 -> value = boxed;
            case 12 -> none(1, "", null).self();
            case 13 -> self().self().next.self();
            case 14 -> { synchronized (local) { value++; } }
            case 15 -> throw (Exception) objects[0];
            case 16 -> (value == 0 ? next : shared).self();
            case 17 -> ((String) null).length();
            case 18 -> ((char[]) objects[index + 1])[0]++;
            case 19 -> throw new NullPointerException();
            case 20 -> throw new NullPointerException("given");
            case 21 -> { text = System.getProperty("absent"); text.length(); }
            case 22 -> { for (Object o : (Object[]) objects[0]) value++; }
            case 23 -> local.new Inner();
            default -> System.arraycopy(bytes, 0, bytes, 0, 0);
        }
    }

    class Inner {}

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 40; round++) {
            for (int kind = 0; kind <= 24; kind++) {
                try {
                    new NullMessages().fail(kind, null, null, null);
                } catch (NullPointerException e) {
                    if (round % 39 == 0) System.out.println(kind + " " + e.getMessage());
                }
            }
        }
    }
}
