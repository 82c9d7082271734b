import android.app.Activity;
import android.content.Context;
import android.content.pm.PackageInfo;
import android.content.pm.PackageManager;
import android.content.pm.Signature;
import android.content.res.Resources;
import android.os.Bundle;
import android.view.View;
import java.util.Arrays;

/** What an app asks of the framework. */
public class Probe extends Activity implements View.OnClickListener {
    @Override
    public void onClick(View view) {}

    static int own() { return 7; }

    String ownPackage() { return packageOf(this); }

    static String packageOf(Context context) { return context.getPackageName(); }

    int task() { return getTaskId(); }

    static int pid() { return android.os.Process.myPid(); }

    static String encode(String text) { return android.text.TextUtils.expandTemplate(text).toString(); }

    static int log() { return android.util.Log.i("tag", android.os.Build.VERSION.RELEASE); }

    static class Late {
        static final int PID = pid();

        static int get() { return PID; }
    }

    static class Gone extends android.content.ActivityNotFoundException {
        Gone() { super("gone"); }
    }

    static void fail() { throw new Gone(); }

    static String caught() {
        try {
            fail();
            return "nothing";
        } catch (android.content.ActivityNotFoundException e) {
            return e.getMessage();
        }
    }

    /** No table says that its superclass is a view. */
    static class Clock extends android.widget.Chronometer {
        Clock() { super(null); }

        static Object plain() { return new android.widget.Chronometer(null); }

        static int measure(boolean really) { return really ? width(new Clock()) : -1; }

        static int width(View view) { return view.getWidth(); }
    }

    @SuppressWarnings("deprecation")
    static String info(Context context) throws PackageManager.NameNotFoundException {
        int flags = PackageManager.GET_SIGNATURES | PackageManager.GET_SIGNING_CERTIFICATES | PackageManager.GET_META_DATA;
        PackageInfo info = context.getPackageManager().getPackageInfo(context.getPackageName(), flags);
        Signature signature = info.signatures[0];
        Bundle data = info.applicationInfo.metaData;
        return Arrays.asList(
                info.packageName, info.versionName, info.versionCode, info.getLongVersionCode(),
                signature.hashCode() == Arrays.hashCode(signature.toByteArray()),
                new Signature(signature.toCharsString()).equals(info.signingInfo.getApkContentsSigners()[0]),
                data.getString("key"), data.getInt("count"), data.getBoolean("enabled"), data.getFloat("share"),
                data.getInt("absent", 3), context.getApplicationInfo().targetSdkVersion).toString();
    }

    static String resources(Context context) throws java.io.IOException {
        Resources resources = context.getResources();
        java.util.function.ToIntFunction<String> id = name -> resources.getIdentifier(name, null, context.getPackageName());
        return Arrays.asList(
                context.getString(id.applyAsInt("string/alias")), context.getString(id.applyAsInt("string/pattern"), "Ann", 3),
                Arrays.toString(resources.getStringArray(id.applyAsInt("array/words"))),
                resources.getInteger(id.applyAsInt("integer/answer")), id.applyAsInt("string/absent"),
                new String(resources.openRawResource(id.applyAsInt("raw/blob")).readAllBytes()).trim(),
                new String(context.getAssets().open("texts/note.txt").readAllBytes()).trim(),
                Arrays.toString(context.getAssets().list(""))).toString();
    }

    static String absent(Context context) {
        String caught = "";
        try {
            context.getPackageManager().getPackageInfo("com.other", 0);
        } catch (PackageManager.NameNotFoundException e) {
            caught += e.getMessage();
        }
        try {
            context.getString(5);
        } catch (Resources.NotFoundException e) {
            caught += ", " + e.getMessage();
        }
        try {
            context.getAssets().open("nothing");
        } catch (java.io.IOException e) {
            caught += ", " + e.getMessage();
        }
        return caught;
    }

    static String preferences(Context context) {
        context.getSharedPreferences("a", 0).edit().putString("s", "kept").putLong("n", 5).putInt("gone", 1).apply();
        context.getSharedPreferences("a", 0).edit().remove("gone").commit();
        android.content.SharedPreferences again = context.getSharedPreferences("a", 0);
        return Arrays.asList(again.getString("s", null), again.getLong("n", 0), again.getInt("gone", -1),
                again.getAll().get("n") instanceof Long, context.getSharedPreferences("b", 0).contains("s")).toString();
    }
}
