/** The least that a VM must do: boot, print, and run a loop. */
public class Hello {
    public static void main(String[] args) {
        System.out.println("Hello, world");
        System.out.println(args.length);
        int sum = 0;
        for (int i = 0; i < 10_000; i++) sum += i;
        System.out.println(sum);
    }
}
