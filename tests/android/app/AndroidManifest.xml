<manifest xmlns:android="http://schemas.android.com/apk/res/android"
    package="com.example.secrets" android:versionCode="42" android:versionName="@string/version">
    <uses-sdk android:minSdkVersion="21" android:targetSdkVersion="28" />
    <application android:label="@string/greeting">
        <meta-data android:name="key" android:value="@string/greeting" />
        <meta-data android:name="count" android:value="-7" />
        <meta-data android:name="enabled" android:value="true" />
        <meta-data android:name="share" android:value="0.5" />
        <meta-data android:name="file" android:resource="@raw/blob" />
    </application>
</manifest>
