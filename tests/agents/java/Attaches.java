import com.sun.tools.attach.VirtualMachine;

/** Loads the agent in the JAR that its argument names into its own VM. */
public class Attaches {
    public static void main(String[] arguments) throws Exception {
        VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        System.out.println(arguments[0].equals(self.getSystemProperties().getProperty("agent")));
        self.loadAgent(arguments[0], "a=b");
        Agent.redefine(Pair0.class, "Pair1");
        System.out.println(Pair0.both());
        Transforms.attempt(() -> {
            self.loadAgent(arguments[0], "fail");
            return "loaded";
        });
        self.detach();
        Transforms.attempt(self::getSystemProperties);
    }
}
