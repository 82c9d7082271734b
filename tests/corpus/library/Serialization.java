import java.io.*;
import java.util.*;

/** Object streams: cycles, custom forms, records, enums, and constructors that must and must not run. */
public class Serialization {
    static class Plain {
        int base = 1;
        Plain() { System.out.println("Plain()"); }
    }

    static class Node extends Plain implements Serializable {
        private static final long serialVersionUID = 1;
        final String name;
        transient int cached = 5;
        double[] weights = {0.5, -1};
        Node next;

        Node(String name) { this.name = name; base = 2; }

        private void writeObject(ObjectOutputStream out) throws IOException {
            out.defaultWriteObject();
            out.writeInt(cached * 2);
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            cached = in.readInt();
        }
    }

    static class Derived implements Serializable {
        static int initialised = 3;
        long value;
        void method() {}
    }

    record Point(int x, List<String> tags) implements Serializable {}

    static Object roundTrip(Object value) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        System.out.println(bytes.size() + " bytes, " + Arrays.hashCode(bytes.toByteArray()));
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    public static void main(String[] args) throws Exception {
        Node node = new Node("ring");
        node.next = node;
        Node copy = (Node) roundTrip(node);
        System.out.println(copy.name + " " + copy.base + " " + copy.cached + " " + (copy.next == copy) + Arrays.toString(copy.weights));
        System.out.println(roundTrip(new TreeMap<>(Map.of('a', new Point(1, List.of("t")), 'b', Thread.State.NEW, 'c', int[].class))));
        System.out.println(ObjectStreamClass.lookup(Derived.class).getSerialVersionUID());
        try {
            roundTrip(new Object[] {new Object()});
        } catch (NotSerializableException e) {
            System.out.println(e);
        }
    }
}
