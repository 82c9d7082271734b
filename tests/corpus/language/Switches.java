/** Dense, sparse, string and enum switches, at the ends of the int range and with fall-through. */
public class Switches {
    enum Suit { CLUBS, DIAMONDS, HEARTS, SPADES }

    static int dense(int x) {
        int r = 0;
        switch (x) {
            case -2: r += 1;
            case -1: r += 2; break;
            default: r += 4;
            case 1: r += 8; break;
            case 2: case 3: return 16;
            case 5: r += 32;
        }
        return r;
    }

    static int sparse(int x) {
        return switch (x) {
            case Integer.MIN_VALUE -> 1;
            case -1000 -> 2;
            case 0 -> 3;
            case 3, 65536 -> 4;
            case Integer.MAX_VALUE -> 5;
            default -> 6;
        };
    }

    static int ends(int x) {
        switch (x) {
            case Integer.MAX_VALUE - 2: return 1;
            case Integer.MAX_VALUE - 1: return 2;
            case Integer.MAX_VALUE: return 3;
        }
        switch (x) {
            case Integer.MIN_VALUE: return 4;
            case Integer.MIN_VALUE + 1: return 5;
            case Integer.MIN_VALUE + 2: return 6;
        }
        switch (x) {
            default: return 7;
        }
    }

    static int text(String s) {
        return switch (s) {
            case "Aa" -> 1; // shares its hash code with "BB" and "C#"
            case "BB" -> 2;
            case "", "é€" -> 3;
            default -> {
                try {
                    yield Integer.parseInt(s);
                } catch (NumberFormatException e) {
                    yield -1;
                }
            }
        };
    }

    public static void main(String[] args) {
        for (int base : new int[] {0, -1000, 65536, Integer.MAX_VALUE}) {
            for (int d = -4; d <= 6; d++) System.out.println(dense(base + d) + " " + sparse(base + d) + " " + ends(base + d));
        }
        for (String s : new String[] {"Aa", "BB", "C#", "", "é€", "77"}) System.out.println(text(s));
        for (Suit suit : Suit.values()) {
            System.out.println(switch (suit) {
                case CLUBS, SPADES -> "black " + suit;
                case DIAMONDS, HEARTS -> "red " + suit.ordinal();
            });
        }
        long sum = 0;
        outer:
        for (int i = 0; i < 5000; i++) {
            for (int j = 0; ; j++) {
                switch ((i + j) % 7) {
                    case 0: continue outer;
                    case 1: continue;
                    case 2: if (sum > 1_000_000) break outer;
                    default: sum += dense(j) + sparse(j);
                }
            }
        }
        System.out.println(sum);
    }
}
