import java.awt.*;
import java.awt.color.ColorSpace;
import java.awt.font.TextLayout;
import java.awt.geom.*;
import java.awt.image.*;
import java.io.*;
import java.util.Arrays;
import javax.imageio.ImageIO;

/** What java.desktop does through the JDK's native libraries. Each result is a hash of pixels. */
public class Drawing {
    static int hash(BufferedImage image) {
        return Arrays.hashCode(image.getRGB(0, 0, image.getWidth(), image.getHeight(), null, 0, image.getWidth()));
    }

    static BufferedImage draw(int size, int type) {
        BufferedImage image = new BufferedImage(size, size, type);
        Graphics2D graphics = image.createGraphics();
        graphics.setPaint(new GradientPaint(0, 0, Color.ORANGE, size, size, Color.BLUE));
        graphics.fillRect(0, 0, size, size);
        graphics.setColor(Color.BLACK);
        graphics.drawLine(0, size, size, 3);
        graphics.copyArea(0, 0, 10, 10, 5, 5);
        graphics.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        graphics.setColor(new Color(0x8000ff00, true));
        graphics.fill(new Ellipse2D.Double(2.5, 3.5, size / 2.0, size / 3.0));
        return image;
    }

    public static int shapes() {
        return hash(draw(40, BufferedImage.TYPE_INT_ARGB));
    }

    public static int text() {
        BufferedImage image = draw(150, BufferedImage.TYPE_INT_RGB);
        Graphics2D graphics = image.createGraphics();
        graphics.setFont(new Font(Font.SANS_SERIF, Font.BOLD, 18));
        graphics.drawString("Waffle", 5, 30);
        new TextLayout("office \u05e9\u05dc\u05d5\u05dd", graphics.getFont(), graphics.getFontRenderContext()).draw(graphics, 5, 70);
        return hash(image) + graphics.getFontMetrics().stringWidth("Waffle");
    }

    public static void main(String[] args) throws IOException {
        System.out.println(shapes() + " " + text());
        // The first is small enough to be moved by a collection.
        for (int size : new int[] {32, 128}) {
            BufferedImage image = draw(size, BufferedImage.TYPE_3BYTE_BGR);
            ByteArrayOutputStream jpeg = new ByteArrayOutputStream();
            ImageIO.write(image, "jpeg", jpeg);
            System.out.println("JPEG " + hash(ImageIO.read(new ByteArrayInputStream(jpeg.toByteArray()))));
            System.out.println("grey " + hash(new ColorConvertOp(ColorSpace.getInstance(ColorSpace.CS_GRAY), null).filter(image, null)));
            System.out.println("turned " + hash(new AffineTransformOp(AffineTransform.getRotateInstance(0.3), AffineTransformOp.TYPE_BICUBIC).filter(image, null)));
        }
        try {
            new Frame();
        } catch (HeadlessException refused) {
            System.out.println("no display");
        }
    }
}
