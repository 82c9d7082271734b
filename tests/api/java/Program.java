package demo;

/** Ends in the way that its first argument names. */
public class Program {
    public static class Instance {
        void main() { System.out.println("instance"); }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "echo" -> {
                String line = new java.util.Scanner(System.in, "UTF-8").nextLine();
                System.out.println(line + args[1]);
                System.err.println(System.getProperty("demo.colour"));
            }
            case "exit" -> System.exit(3);
            case "throw" -> throw new IllegalStateException("uncaught");
            case "assert" -> { assert false : "checked"; }
            case "deep" -> System.out.println(Work.depth(Integer.parseInt(args[1])));
            case "join" -> {
                Thread main = Thread.currentThread();
                new Thread(() -> {
                    try { main.join(); } catch (InterruptedException e) { return; }
                    System.out.println("after main");
                }).start();
            }
            case "hook", "wait" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
                System.out.println("ready");
                if (args[0].equals("wait")) Thread.sleep(600_000);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
