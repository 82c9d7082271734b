import java.lang.instrument.ClassFileTransformer;

/** Natives that are wrapped as an agent would leave them, and one that gets a body. The argument is their library. */
public class Wraps {
    static native void register();

    static native int agent_twice(int value);

    static int twice(int value) { return agent_twice(value) + 1; }

    static native int agent_thrice(int value);

    static int thrice(int value) { return agent_thrice(value) + 1; }

    static int sides() {
        int sum = 0;
        for (int i = 0; i < 5000; i++) sum += Sided0.side();
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        ClassFileTransformer transformer = new ClassFileTransformer() {};
        Agent.ALL.get(0).addTransformer(transformer);
        Agent.ALL.get(0).setNativeMethodPrefix(transformer, "agent_");
        System.load(arguments[0]);
        register();
        System.out.println(twice(10) + " " + thrice(10));
        for (String other : new String[] {"Sided1", "Sided0", "Sided1"}) {
            System.out.println(sides() + " " + sides());
            Agent.redefine(Sided0.class, other);
        }
        System.out.println(sides());
    }
}

class Sided0 { static native int side(); }

class Sided1 { static int side() { return 5; } }
