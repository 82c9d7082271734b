import java.io.PrintStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Runs the main method of each class that is named, by a handle, whose frames no stack trace shows. */
public class InTurn {
    public static void main(String[] names) throws Throwable {
        MethodType type = MethodType.methodType(void.class, String[].class);
        PrintStream out = System.out;
        for (String name : names) {
            MethodHandles.publicLookup().findStatic(Class.forName(name), "main", type).invokeExact(new String[0]);
            System.setOut(out);
        }
    }
}
