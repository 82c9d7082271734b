/** A library's second release: another body, and a field at another place. */
public class Part extends Restored.Piece {
    int extra = 100;
    int offset = 5;

    static int scale(int n) {
        return n * 3;
    }
}
