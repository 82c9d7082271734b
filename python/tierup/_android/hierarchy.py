"""The supertypes of the framework's classes that apps often extend, so that their placeholders pass casts."""

# A supertype, and those directly below it. Names that start with a dot are in `android`.
_TABLE = """
java.lang.Exception: .util.AndroidException
java.lang.RuntimeException: .util.AndroidRuntimeException .database.SQLException
java.lang.Thread: .os.HandlerThread
java.lang.CharSequence: .text.Spanned .text.GetChars
java.io.Closeable: .database.Cursor
.util.AndroidException: .os.RemoteException
.database.SQLException: .database.sqlite.SQLiteException
.text.Spanned: .text.Spannable
.text.Spannable: .text.Editable
.content.Context: .content.ContextWrapper
.content.ContextWrapper: .app.Application .app.Service .view.ContextThemeWrapper .app.backup.BackupAgent
.view.ContextThemeWrapper: .app.Activity
.app.Activity: .app.ListActivity .app.ActivityGroup .app.ExpandableListActivity .app.NativeActivity .app.AliasActivity
.app.ListActivity: .preference.PreferenceActivity .app.LauncherActivity
.app.ActivityGroup: .app.TabActivity
.app.Service: .app.IntentService .app.job.JobService .accessibilityservice.AccessibilityService .net.VpnService
.app.Service: .service.notification.NotificationListenerService .service.wallpaper.WallpaperService
.app.Service: .inputmethodservice.AbstractInputMethodService .widget.RemoteViewsService
.inputmethodservice.AbstractInputMethodService: .inputmethodservice.InputMethodService
.content.BroadcastReceiver: .appwidget.AppWidgetProvider .app.admin.DeviceAdminReceiver
.app.Dialog: .app.AlertDialog .app.Presentation
.app.Fragment: .app.DialogFragment .app.ListFragment .preference.PreferenceFragment
.view.View: .view.ViewGroup .view.SurfaceView .view.TextureView .widget.TextView .widget.ImageView .widget.ProgressBar
.view.SurfaceView: .opengl.GLSurfaceView .widget.VideoView
.view.ViewGroup: .widget.FrameLayout .widget.LinearLayout .widget.RelativeLayout .widget.AbsoluteLayout
.view.ViewGroup: .widget.AdapterView .widget.GridLayout
.widget.FrameLayout: .widget.ScrollView .widget.HorizontalScrollView
.widget.AbsoluteLayout: .webkit.WebView
.widget.AdapterView: .widget.AbsListView .widget.AbsSpinner
.widget.AbsListView: .widget.ListView .widget.GridView
.widget.AbsSpinner: .widget.Spinner
.widget.TextView: .widget.Button .widget.EditText .widget.CheckedTextView
.widget.Button: .widget.CompoundButton
.widget.CompoundButton: .widget.CheckBox .widget.RadioButton .widget.Switch .widget.ToggleButton
.widget.EditText: .widget.AutoCompleteTextView
.widget.ImageView: .widget.ImageButton
.widget.BaseAdapter: .widget.ArrayAdapter .widget.CursorAdapter .widget.SimpleAdapter
.view.ViewGroup$LayoutParams: .view.ViewGroup$MarginLayoutParams
.view.ViewGroup$MarginLayoutParams: .widget.FrameLayout$LayoutParams .widget.LinearLayout$LayoutParams
"""


def _full(name: str) -> str:
    return f"android{name}" if name.startswith(".") else name


PARENTS = {
    _full(child): _full(parent.removesuffix(":"))
    for parent, *children in map(str.split, _TABLE.strip().splitlines())
    for child in children
}
