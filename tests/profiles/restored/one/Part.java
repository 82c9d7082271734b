/** A library's first release. `../two` has the second. */
public class Part {
    int offset = 1;

    static int scale(int n) {
        return n * 2;
    }
}
