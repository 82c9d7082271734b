package plugin;

import android.text.TextUtils;
import android.util.Base64;
import java.util.function.Supplier;

public class Plugin implements Supplier<String> {
    @Override
    public String get() {
        return TextUtils.join("", new Object[0]) + ":" + Base64.encodeToString(new byte[] {1}, Base64.NO_WRAP);
    }
}
