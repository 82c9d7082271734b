// flags: -Xmx32m
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;

/** What errors that the VM raises say: where the heap ran out, and that a parameter's name is malformed. */
public class ErrorDetails extends ClassLoader {
    static Object[] chain;

    static Object atOnce() {
        return new byte[1 << 30];
    }

    static void byDegrees() {
        while (true) chain = new Object[] {chain, null, null, null, null, null, null, null};
    }

    static void show(Runnable action) {
        try {
            action.run();
        } catch (OutOfMemoryError error) {
            chain = null;
            var names = Arrays.stream(error.getStackTrace()).map(StackTraceElement::getMethodName);
            System.out.println(error.getMessage() + " " + names.filter(name -> !name.matches("run|lambda.*")).toList());
        }
    }

    /** An interface with `void m(int)`, whose parameter is named by this index of its constant pool. */
    Class<?> withParameterName(int index) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeLong(0xCAFEBABE00000034L);
        out.writeShort(9);
        for (String text : "I java/lang/Object m (I)V MethodParameters a;b".split(" ")) {
            out.write(1);
            out.writeUTF(text);
        }
        out.write(new byte[] {7, 0, 1, 7, 0, 2});
        out.writeChars("\u0601\7\10\0\0\1\u0401\3\4\1\5\0\5");
        out.write(1);
        out.writeChars((char) index + "\0\0");
        return defineClass("I", bytes.toByteArray(), 0, bytes.size());
    }

    public static void main(String[] args) throws IOException {
        show(ErrorDetails::atOnce);
        show(ErrorDetails::byDegrees);
        show(ErrorDetails::atOnce);
        for (int index : new int[] {0, 3, 6, 8, 9, 65535}) {
            try {
                var method = new ErrorDetails().withParameterName(index).getMethods()[0];
                System.out.println(method.getParameters()[0].getName());
            } catch (RuntimeException error) {
                System.out.println(error);
            }
        }
    }
}
