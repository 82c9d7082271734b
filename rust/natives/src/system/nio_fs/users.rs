//! The names of users and groups.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;

use rustix::io::Errno;
use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives, string};

use super::unix;
use crate::system::os::Address;

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/fs/UnixNativeDispatcher" {
        "getpwuid(I)[B" => user_name,
        "getgrgid(I)[B" => group_name,
        "getpwnam0(J)I" => |t: &Running, name: Address| {
            Ok(look_up(t, libc::getpwnam_r, name.text().as_ptr(), |user| user.pw_uid as i32).unwrap_or(-1))
        },
        "getgrnam0(J)I" => |t: &Running, name: Address| {
            Ok(look_up(t, libc::getgrnam_r, name.text().as_ptr(), |group| group.gr_gid as i32).unwrap_or(-1))
        },
    }
    "com/sun/security/auth/module/UnixSystem" { "getUnixInfo()V" => describe_current_user }
);

/// The shape that the C library's reentrant lookups share.
type Lookup<Key, Entry> = unsafe extern "C" fn(Key, *mut Entry, *mut c_char, usize, *mut *mut Entry) -> i32;

/// The strings of the entry are valid only within `pick`.
fn look_up<Key: Copy, Entry, T>(t: &Running, lookup: Lookup<Key, Entry>, key: Key, pick: fn(&Entry) -> T) -> Option<T> {
    let mut entry = MaybeUninit::uninit();
    let mut found = std::ptr::null_mut();
    let mut strings = vec![0; 4096];
    // SAFETY: the callers' keys are numbers or C strings; `found` is null or points to the filled entry.
    let search = || unsafe {
        while lookup(key, entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found) == libc::ERANGE {
            strings.resize(2 * strings.len(), 0);
        }
        found.as_ref().map(pick)
    };
    // SAFETY: the token is this thread's, and the search has only C data.
    unsafe { t.thread().waiting(search) }
}

pub fn name_of_user(t: &Running, id: u32) -> Option<CString> {
    // SAFETY: an entry's name is a C string.
    look_up(t, libc::getpwuid_r, id, |user| unsafe { CStr::from_ptr(user.pw_name) }.to_owned())
}

fn user_name(t: &Running, id: i32) -> JResult<Obj<'_>> {
    array::of(t, unix(t, || Ok(name_of_user(t, id as u32).ok_or(Errno::NOENT)?))?.as_bytes())
}

fn group_name(t: &Running, id: i32) -> JResult<Obj<'_>> {
    // SAFETY: an entry's name is a C string.
    let name = look_up(t, libc::getgrgid_r, id as u32, |group| unsafe { CStr::from_ptr(group.gr_name) }.to_owned());
    array::of(t, unix(t, || Ok(name.ok_or(Errno::NOENT)?))?.as_bytes())
}

fn describe_current_user(t: &Running, this: Obj) -> JResult<()> {
    let user = rustix::process::getuid().as_raw();
    let groups = rustix::process::getgroups().unwrap_or_default();
    this.set("uid", i64::from(user));
    this.set("gid", i64::from(rustix::process::getgid().as_raw()));
    this.set("groups", array::of(t, &Vec::from_iter(groups.iter().map(|group| i64::from(group.as_raw()))))?);
    this.set("username", name_of_user(t, user).map(|name| string::new(t, &name.to_string_lossy())).transpose()?);
    Ok(())
}
