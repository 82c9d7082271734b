import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjusters;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Loan repayments in BigDecimal, dated with java.time and printed with String.format. */
public final class LoanLedger {
    private static final int LOANS = 16;

    record Posting(LocalDate date, String account, BigDecimal amount) {}

    private final List<Posting> journal = new ArrayList<>();

    static LocalDate bankDay(LocalDate date) {
        return date.getDayOfWeek().getValue() > 5 ? date.with(TemporalAdjusters.next(DayOfWeek.MONDAY)) : date;
    }

    void amortise(BigDecimal balance, BigDecimal rate, LocalDate start) {
        BigDecimal instalment = balance.divide(BigDecimal.valueOf(90), 2, RoundingMode.UP);
        LocalDate last = start;
        for (int month = 1; balance.signum() > 0; month++) {
            LocalDate due = bankDay(start.plusMonths(month));
            BigDecimal years = BigDecimal.valueOf(ChronoUnit.DAYS.between(last, due))
                    .divide(BigDecimal.valueOf(365), MathContext.DECIMAL64);
            BigDecimal interest = balance.multiply(rate).multiply(years).setScale(2, RoundingMode.HALF_EVEN);
            BigDecimal repaid = instalment.subtract(interest).min(balance);
            journal.add(new Posting(due, "interest", interest));
            journal.add(new Posting(due, "principal", repaid));
            balance = balance.subtract(repaid);
            last = due;
        }
    }

    public static long run() {
        LoanLedger ledger = new LoanLedger();
        for (int i = 0; i < LOANS; i++) {
            LocalDate start = LocalDate.of(2020, 1, 1).plusDays(i * 11L);
            ledger.amortise(BigDecimal.valueOf(900_000 + i * 7919L, 2), BigDecimal.valueOf(20 + i % 40, 3), start);
        }
        ledger.journal.sort(Comparator.comparing(Posting::date).thenComparing(Posting::account));
        Map<String, BigDecimal> totals = new HashMap<>();
        long sum = 0;
        for (Posting p : ledger.journal) {
            BigDecimal total = totals.merge(p.account(), p.amount(), BigDecimal::add);
            sum = sum * 31 + String.format(Locale.ROOT, "%s %-10s %,12.2f", p.date(), p.account(), total).hashCode();
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, LoanLedger::run);
    }
}
