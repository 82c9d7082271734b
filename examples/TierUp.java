/** The Java side of tier_up.py. */
public class TierUp {
    public static int countWords(CharSequence text) {
        int words = 0;
        boolean wasSpace = true;
        for (int i = 0; i < text.length(); i++) {
            boolean isSpace = text.charAt(i) == ' ';
            if (wasSpace && !isSpace) words++;
            wasSpace = isSpace;
        }
        return words;
    }
}
