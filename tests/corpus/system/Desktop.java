// flags: -Djava.awt.headless=true
import java.awt.*;
import java.awt.geom.*;
import java.awt.image.*;
import java.beans.*;
import java.io.*;
import java.nio.file.*;
import java.util.Arrays;
import java.util.prefs.Preferences;
import javax.imageio.ImageIO;

/** The parts of java.desktop that do not draw, and preferences. */
public class Desktop {
    public static void main(String[] args) throws Exception {
        System.out.println(new Color(0x336699).brighter() + " " + new Rectangle(1, 2, 30, 40).intersection(new Rectangle(new Dimension(9, 9))));
        Area area = new Area(new Ellipse2D.Double(0, 0, 10, 10));
        area.subtract(new Area(new Rectangle(5, 0, 5, 10)));
        System.out.println(AffineTransform.getScaleInstance(2, 3).createTransformedShape(area).getBounds2D() + " " + new Font("Dialog", Font.BOLD, 12).deriveFont(9f).getSize());

        BufferedImage image = new BufferedImage(20, 10, BufferedImage.TYPE_INT_ARGB);
        for (int i = 0; i < 200; i++) image.setRGB(i % 20, i / 20, i * 0x01030507);
        ByteArrayOutputStream png = new ByteArrayOutputStream();
        ImageIO.write(image, "png", png);
        System.out.println(Arrays.hashCode(png.toByteArray()) + " " + Integer.toHexString(ImageIO.read(new ByteArrayInputStream(png.toByteArray())).getRGB(7, 7)));
        System.out.println(Arrays.stream(Introspector.getBeanInfo(Point.class).getPropertyDescriptors()).map(PropertyDescriptor::getName).toList());

        Path root = Files.createTempDirectory("corpus");
        System.setProperty("java.util.prefs.userRoot", root.toString());
        Preferences node = Preferences.userRoot().node("corpus");
        node.putInt("answer", 42);
        node.sync();
        System.out.println(Files.readString(root.resolve(".java/.userPrefs/corpus/prefs.xml")).contains("42"));
        node.removeNode();
        node.flush();
        try (var paths = Files.walk(root)) {
            paths.forEach(path -> path.toFile().deleteOnExit());
        }
    }
}
