//! Where the JDK's libraries for AWT count on being the process's only ones.

use vm::{JResult, Running, args, library, string};

use crate::java_vm::JavaVm;

pub const CORE: &str = "libawt.so";
const TOOLKIT: &str = "libawt_headless.so";

/// The global in which the core keeps its `JavaVM*`.
pub const VM_VARIABLE: &str = "jvm";

/// Takes the place of the core's `JNI_OnLoad`. That would look for the toolkit beside a file that a copy does not have, and
/// would make the toolkit's symbols the whole process's.
///
/// # Safety
/// `vm_variable` is the address of [`VM_VARIABLE`], in a copy that no other thread knows yet.
pub unsafe fn start(t: &Running, vm_variable: Option<usize>) -> JResult<()> {
    let missing = || t.throw("java/lang/UnsatisfiedLinkError", format!("{CORE} is not that of a JDK 25"));
    let variable = vm_variable.ok_or_else(missing)? as *mut usize;
    // SAFETY: passed on.
    unsafe { variable.write(JavaVm::of(t).address()) };
    let toolkit = std::path::absolute(t.vm().config.java_home.join("lib").join(TOOLKIT)).map_err(|_| missing())?;
    let toolkit = string::new(t, &toolkit.to_string_lossy())?;
    library::call_static(t, "java/lang/System", "load(Ljava/lang/String;)V", args![toolkit])
}

/// The name by which later libraries get a copy whose own name this is. `libfontmanager` uses the toolkit, but says only
/// that it needs the core. The toolkit needs that too, so it can stand for both.
pub fn stands_for(name: String) -> String {
    if name == TOOLKIT { CORE.to_owned() } else { name }
}
