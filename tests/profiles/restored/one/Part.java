/** A library's first release. `../two` and `../three` have the others. */
public class Part extends Restored.Piece {
    int offset = 1;

    static int scale(int n) {
        return n * 2;
    }
}
