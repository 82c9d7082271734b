import java.text.*;
import java.time.*;
import java.time.format.*;
import java.util.*;
import java.util.regex.*;

/** Formatting and parsing of numbers and dates, locales, time zones and regular expressions. */
public class Formatting {
    public static void main(String[] args) throws Exception {
        System.out.printf("%d|%5s|%-5s|%05d|%x|%o|%c|%b|%,d|%+.3f|%e|%10.4g|%a|%%%n", -1, "ab", "cd", 42, -1L, 8, '€', null, 1234567, Math.PI, 1e-7, 123.456, 0.5);
        System.out.println(String.format(Locale.GERMANY, "%,.2f", 1234567.891) + " " + NumberFormat.getCurrencyInstance(Locale.US).format(-3.5));
        System.out.println(new DecimalFormat("#,##0.00;(#)").format(-9876.545) + " " + MessageFormat.format("{0} has {1,choice,0#none|1#one|1<{1}}", "it", 3));
        for (String text : List.of("0.1", "4.9e-324", "2.2250738585072011e-308", "1e23", "1.7976931348623159e308", "0x1.8p1", "1f", " 2 ", "x")) {
            try {
                System.out.println(Double.parseDouble(text) + " " + Float.parseFloat(text));
            } catch (NumberFormatException e) {
                System.out.println(e.getMessage());
            }
        }
        System.out.println(Long.toString(Long.MIN_VALUE, 36) + " " + Long.toUnsignedString(-1) + " " + Integer.decode("-0x10") + " " + UUID.nameUUIDFromBytes(new byte[1]));

        ZonedDateTime time = LocalDateTime.of(2024, 3, 31, 1, 30).atZone(ZoneId.of("Europe/Berlin"));
        System.out.println(time.plusHours(1) + " " + time.toEpochSecond() + " " + Duration.between(time, time.plusDays(1)));
        System.out.println(DateTimeFormatter.ofPattern("EEEE d MMMM uuuu", Locale.FRANCE).format(time) + " " + LocalDate.parse("2000-02-29").plusYears(1));
        System.out.println(new SimpleDateFormat("yyyy-MM-dd HH:mm Z").format(new Date(86_400_000L * 365)));

        Matcher matcher = Pattern.compile("(?<user>[\\w.]+)@(\\p{L}+)(?:\\.(\\w{2,}))+?\\b").matcher("a.b@münchen.de, x@y.org; no@t");
        while (matcher.find()) System.out.println(matcher.group("user") + " " + matcher.group(2) + " " + matcher.end());
        System.out.println("aXbxxc".replaceAll("(?i)(x)\\1*", "[$0]") + " " + "ab".repeat(200).matches("(a|b)*"));
        System.out.println(new Scanner("12 3.5 end").useLocale(Locale.ROOT).tokens().toList() + " " + Normalizer.normalize("é", Normalizer.Form.NFD).length());
    }
}
