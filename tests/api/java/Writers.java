package demo;

import java.util.*;

/** Writes to its arguments. */
public class Writers {
    public Writers(int[] values) { values[0] = 9; }

    public static void set(int[] values, int index, int value) { values[index] = value; }
    public static void halve(double[] values) { for (int i = 0; i < values.length; i++) values[i] /= 2; }
    public static void corner(double[][] rows) { rows[rows.length - 1][0] = 9; }
    public static void corner(int[][][] cube) { cube[1][0][1] = 9; }
    public static void swapRows(double[][] rows) { Collections.swap(Arrays.asList(rows), 0, 1); }
    public static void renew(double[][] rows, int length) { rows[0] = new double[length]; }
    public static void grow(List<List<Object>> rows) { rows.get(1).add("new"); }
    public static void move(List<Object> from, List<Object> to) { to.add(from.remove(0)); }
    public static void rotate(Deque<Object> items) { items.addLast(items.removeFirst()); items.add("new"); }
    public static void swap(Set<Object> items, Object old, Object now) { items.remove(old); items.add(now); }
    public static void keep(Set<Object> items) {}
    public static void each(int[]... arrays) { for (int[] array : arrays) array[0] = 9; }
    public static boolean twice(int[] a, int[] b) { a[0]++; b[0]++; return a == b; }

    public static void edit(Map<String, Object> map) {
        map.remove("gone");
        map.put("moved", map.remove("moved"));
        map.put("new", 1L);
        if (map.get("list") instanceof List<?> list) list.clear();
    }

    public static void fail(byte[] data, List<Object> log) {
        data[0] = 1;
        log.add("failed");
        throw new IllegalStateException();
    }

    public static void spin(int[] values) {
        values[0] = 9;
        while (true) Thread.onSpinWait();
    }

    public static void around(byte[] data, int from, int to, Runnable meanwhile) {
        Arrays.fill(data, from, to, (byte) 1);
        meanwhile.run();
    }

    public static double[][] rows(int count) {
        double[][] rows = new double[count][4];
        for (int i = 0; i < count; i++) rows[i][0] = i;
        return rows;
    }
}
