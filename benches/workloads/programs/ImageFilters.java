import java.util.Arrays;
import java.util.Random;

/** Convolution and error-diffusion dithering on byte and short arrays. */
public final class ImageFilters {
    private static final int HEIGHT = 1_200;
    private static final int WIDTH = 512;
    private static final int[] BLUR = {1, 2, 1, 2, 4, 2, 1, 2, 1};
    private static final int[] SHARPEN = {0, -1, 0, -1, 5, -1, 0, -1, 0};

    static byte[] convolve(byte[] source, int[] kernel, int divisor) {
        byte[] target = source.clone();
        for (int y = 1; y < HEIGHT - 1; y++) {
            for (int x = 1; x < WIDTH - 1; x++) {
                int sum = 0;
                for (int ky = 0; ky < 3; ky++) {
                    for (int kx = 0; kx < 3; kx++) {
                        sum += kernel[ky * 3 + kx] * (source[(y + ky - 1) * WIDTH + x + kx - 1] & 0xFF);
                    }
                }
                target[y * WIDTH + x] = (byte) Math.max(0, Math.min(255, sum / divisor));
            }
        }
        return target;
    }

    static void dither(byte[] pixels) {
        short[] carried = new short[pixels.length + WIDTH + 1];
        for (int i = 0; i < pixels.length; i++) {
            int wanted = (pixels[i] & 0xFF) + carried[i] / 16;
            int shown = wanted < 128 ? 0 : 255;
            int error = wanted - shown;
            pixels[i] = (byte) shown;
            carried[i + 1] += 7 * error;
            carried[i + WIDTH - 1] += 3 * error;
            carried[i + WIDTH] += 5 * error;
            carried[i + WIDTH + 1] += error;
        }
    }

    public static long run() {
        byte[] image = new byte[WIDTH * HEIGHT];
        new Random(30).nextBytes(image);
        image = convolve(convolve(image, BLUR, 16), SHARPEN, 1);
        dither(image);
        return Arrays.hashCode(image);
    }

    public static void main(String[] a) {
        Harness.measure(a, ImageFilters::run);
    }
}
