//! `java.desktop` runs on the JDK's own libraries, and without a display.

use vm::native::Binding;
use vm::{JResult, Obj, Running, args, intercept, natives, string};

pub static NATIVES: &[Binding] = natives!(
    "sun/font/FcFontConfiguration" { "init()Z" => ask_fontconfig }
    "java/awt/GraphicsEnvironment" {
        "getHeadlessMessage()Ljava/lang/String;" => |t| string::new(t, "tierup has no display, keyboard or mouse"),
        // The X11 toolkit is never loaded, so the property cannot ask for it.
        "getHeadlessProperty()Z" => |_: &Running| Ok(true),
    }
);

const NO_FONTS: &str = "tierup: Java finds no fonts on this machine, so it cannot measure or draw text. \
                        Install fontconfig and a font, for example: apt-get install fontconfig fonts-dejavu-core\n";

#[derive(Default)]
struct HasWarned(std::sync::OnceLock<()>);

/// The exception that the library goes on to throw names no remedy, and some programs swallow it.
fn ask_fontconfig(t: &Running, this: Obj) -> JResult<bool> {
    let has_fonts: bool = intercept::call_body(t, &NATIVES[0], args![this])?;
    if !has_fonts && t.vm().extension::<HasWarned>().0.set(()).is_ok() {
        let host = &t.vm().config.host;
        let _ = t.waiting(|| host.write(2, NO_FONTS.as_bytes()));
    }
    Ok(has_fonts)
}
