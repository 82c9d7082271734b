import java.util.Random;
import java.util.stream.IntStream;

/** A recursive fast Fourier transform over complex-number objects. */
public final class Spectrogram {
    private static final int WINDOWS = 200;
    private static final int SIZE = 1024;
    private static final Complex[] ROOTS = IntStream.range(0, SIZE / 2)
            .mapToDouble(k -> -2 * Math.PI * k / SIZE)
            .mapToObj(angle -> new Complex(StrictMath.cos(angle), StrictMath.sin(angle)))
            .toArray(Complex[]::new);

    record Complex(double re, double im) {
        Complex add(Complex o) { return new Complex(re + o.re, im + o.im); }
        Complex subtract(Complex o) { return new Complex(re - o.re, im - o.im); }
        Complex multiply(Complex o) { return new Complex(re * o.re - im * o.im, re * o.im + im * o.re); }

        double power() {
            return re * re + im * im;
        }
    }

    static Complex[] transform(double[] signal, int start, int stride) {
        int n = SIZE / stride;
        if (n == 1) return new Complex[] {new Complex(signal[start], 0)};
        Complex[] even = transform(signal, start, stride * 2);
        Complex[] odd = transform(signal, start + stride, stride * 2);
        Complex[] out = new Complex[n];
        for (int k = 0; k < n / 2; k++) {
            Complex turned = ROOTS[k * stride].multiply(odd[k]);
            out[k] = even[k].add(turned);
            out[k + n / 2] = even[k].subtract(turned);
        }
        return out;
    }

    public static long run() {
        double[] signal = new Random(17).doubles(SIZE + WINDOWS * 64).toArray();
        long sum = 0;
        for (int window = 0; window < WINDOWS; window++) {
            for (Complex bin : transform(signal, window * 64, 1)) {
                sum = sum * 31 + Double.doubleToLongBits(bin.power());
            }
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, Spectrogram::run);
    }
}
