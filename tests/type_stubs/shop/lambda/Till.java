package shop.lambda;

import java.time.LocalDate;
import shop.Basket;

/** Its package has the name of one of Python's keywords. */
public class Till {
    public static int open(LocalDate day, Basket.First first) {
        return day.getDayOfMonth() + first.first();
    }
}
