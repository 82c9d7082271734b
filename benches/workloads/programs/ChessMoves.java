import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Pseudo-legal move generation for chess pieces, without pawns, on a 0x88 board. */
public final class ChessMoves {
    private static final int ROUNDS = 2;

    enum Kind {
        KNIGHT(false, 14, 18, 31, 33), BISHOP(true, 15, 17), ROOK(true, 1, 16), KING(false, 1, 15, 16, 17);

        final boolean slides;
        final int[] steps;

        Kind(boolean slides, int... steps) {
            this.slides = slides;
            this.steps = IntStream.of(steps).flatMap(step -> IntStream.of(step, -step)).toArray();
        }
    }

    record Piece(Kind kind, boolean white) {}

    record Move(int from, int to, Piece captured) {}

    static List<Move> moves(Piece[] board, boolean white) {
        List<Move> moves = new ArrayList<>();
        for (int from = 0; from < 128; from++) {
            Piece piece = board[from];
            if (piece == null || piece.white != white) continue;
            for (int step : piece.kind.steps) {
                for (int to = from + step; (to & 0x88) == 0; to += step) {
                    if (board[to] == null || board[to].white != white) moves.add(new Move(from, to, board[to]));
                    if (board[to] != null || !piece.kind.slides) break;
                }
            }
        }
        return moves;
    }

    static long count(Piece[] board, boolean white, int depth) {
        if (depth == 0) return 1;
        long total = 0;
        for (Move move : moves(board, white)) {
            board[move.to] = board[move.from];
            board[move.from] = null;
            total += count(board, !white, depth - 1);
            board[move.from] = board[move.to];
            board[move.to] = move.captured;
        }
        return total;
    }

    public static long run() {
        Piece[] board = new Piece[128];
        for (Kind kind : Kind.values()) {
            board[kind.ordinal() + 1] = new Piece(kind, true);
            board[kind.ordinal() + 114] = new Piece(kind, false);
        }
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) sum = sum * 31 + count(board, i % 2 == 0, 4);
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, ChessMoves::run);
    }
}
