import java.util.Arrays;

/** Waves and drifting dye on a flat grid of floats. */
public final class ShallowWater {
    private static final int STEPS = 120;
    private static final int W = 96;

    private final float[] height = new float[W * W];
    private final float[] u = new float[W * W];
    private final float[] v = new float[W * W];
    private float[] dye = new float[W * W];

    private static int at(int x, int y) {
        return y * W + x;
    }

    private static float clamp(float value) {
        return Math.max(0, Math.min(W - 2, value));
    }

    private float sample(float x, float y) {
        int i = at((int) x, (int) y);
        float s = x - (int) x, t = y - (int) y;
        return (1 - t) * ((1 - s) * dye[i] + s * dye[i + 1]) + t * ((1 - s) * dye[i + W] + s * dye[i + W + 1]);
    }

    private void step() {
        float[] moved = new float[W * W];
        for (int y = 1; y < W - 1; y++) {
            for (int x = 1; x < W - 1; x++) {
                int i = at(x, y);
                u[i] += 0.2f * (height[i] - height[i + 1]);
                v[i] += 0.2f * (height[i] - height[i + W]);
                moved[i] = 0.001f + sample(clamp(x - u[i]), clamp(y - v[i]));
            }
        }
        for (int i = W; i < height.length; i++) height[i] -= 0.2f * (u[i] - u[i - 1] + v[i] - v[i - W]);
        dye = moved;
    }

    public static long run() {
        ShallowWater pond = new ShallowWater();
        for (int i = 0; i < W * W; i++) pond.height[i] = i % 37 / 37f;
        for (int i = 0; i < STEPS; i++) pond.step();
        return 31L * Arrays.hashCode(pond.height) + Arrays.hashCode(pond.dye);
    }

    public static void main(String[] a) {
        Harness.measure(a, ShallowWater::run);
    }
}
