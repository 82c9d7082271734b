//! Native libraries and the mapped class library. The JDK's own libraries count as built in, since
//! their natives are bound by name; their shared objects are never opened.

use std::path::Path;

use vm::native::Binding;
use vm::{JResult, Obj, Running, args, library, natives, string};

pub static NATIVES: &[Binding] = natives!(
    "java/lang/System" { "mapLibraryName(Ljava/lang/String;)Ljava/lang/String;" => file_name }
    "jdk/internal/loader/NativeLibraries" {
        "findBuiltinLib(Ljava/lang/String;)Ljava/lang/String;" => find_built_in,
        "load(Ljdk/internal/loader/NativeLibraries$NativeLibraryImpl;Ljava/lang/String;ZZ)Z" => load,
        "unload(Ljava/lang/String;ZJ)V" => |_: &Running| Ok(()),
    }
    "jdk/internal/jimage/NativeImageBuffer" { "getNativeMap(Ljava/lang/String;)Ljava/nio/ByteBuffer;" => image }
    // All drawing into an image starts with these two.
    "sun/java2d/loops/GraphicsPrimitiveMgr" { "registerNativeLoops()V" => refuse_drawing }
    "sun/awt/image/BufImgSurfaceData" {
        "initRaster(Ljava/lang/Object;IIIIIILjava/awt/image/IndexColorModel;)V" => refuse_drawing,
    }
);

const BUILT_IN: &[&str] = &[
    "attach",
    "awt",
    "extnet",
    "instrument",
    "jaas",
    "java",
    "jimage",
    "management",
    "management_ext",
    "net",
    "nio",
    "prefs",
    "rmi",
    "zip",
];

/// The library behind `Linker.defaultLookup`.
const SYSTEM_LOOKUP: &str = "syslookup";

/// The libraries of `java.desktop` that draw, or that decode images and fonts.
const DRAWING: &[&str] =
    &["awt_headless", "awt_xawt", "fontmanager", "freetype", "javajpeg", "jawt", "lcms", "mlib_image"];

fn file_name(t: &Running, name: String) -> JResult<Obj<'_>> {
    string::new(t, &format!("lib{name}.so"))
}

fn short_name(path: &str) -> Option<&str> {
    Path::new(path).file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".so")
}

fn find_built_in(t: &Running, file: String) -> JResult<Option<Obj<'_>>> {
    short_name(&file)
        .filter(|name| BUILT_IN.contains(name) || *name == SYSTEM_LOOKUP)
        .map(|name| string::new(t, name))
        .transpose()
}

fn load(t: &Running, library: Obj, name: String, is_built_in: bool) -> JResult<bool> {
    if !is_built_in {
        return refuse(t, &name);
    }
    if name == SYSTEM_LOOKUP {
        // It depends on the C library, whose symbols are then found too.
        return super::foreign::symbols::open(t, library, "libm.so.6".to_owned());
    }
    library.set("handle", -1_i64);
    Ok(true)
}

fn refuse(t: &Running, path: &str) -> JResult<bool> {
    let reason = match short_name(path) {
        Some(name) if DRAWING.contains(&name) => "AWT drawing, fonts, colour profiles or JPEG",
        _ => "native (JNI) libraries",
    };
    Err(t.throw("java/lang/UnsatisfiedLinkError", format!("cannot load {path}: tierup does not support {reason}")))
}

fn refuse_drawing(t: &Running) -> JResult<()> {
    Err(t.throw("java/lang/UnsatisfiedLinkError", "tierup does not support AWT drawing"))
}

/// The VM's own mapping, if that is the image asked for. Otherwise the library maps the file itself.
fn image(t: &Running, path: String) -> JResult<Option<Obj<'_>>> {
    if Path::new(&path) != t.vm().config.java_home.join("lib/modules") {
        return Ok(None);
    }
    let address = t.vm().image_bytes.as_ptr() as i64;
    let length = t.vm().image_bytes.len() as i64;
    library::construct(t, "java/nio/DirectByteBuffer", "(JJ)V", args![address, length]).map(Some)
}
