//! The natives behind `DexClassLoader` and its kin.

use std::io;
use std::path::Path;

use bytecode::Bytes;
use dex::{Container, Source};
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, natives};

use crate::system::handles::Handles;
use crate::system::policy;

pub static NATIVES: &[Binding] = natives!("tierup/android/Dex" {
    "open(Ljava/lang/String;)J" => open,
    "read([B)J" => |t: &Running, array: Obj| keep(t, "buffer", super::read(Source::Memory(Bytes::new(array.to_vec::<u8>())))),
    "define(JLjava/lang/String;Ljava/lang/ClassLoader;)Ljava/lang/Class;" => define,
    "close(J)V" => Handles::<Container>::close,
});

fn open(t: &Running, path: String) -> JResult<i64> {
    policy::check_read(t, Path::new(&path))?;
    keep(t, &path, t.blocked(|| super::open(Path::new(&path))))
}

fn keep(t: &Running, source: &str, container: io::Result<Container>) -> JResult<i64> {
    let container = container.map_err(|error| t.throw("java/io/IOException", format!("{source}: {error}")))?;
    super::resources::make_readable(t, &container)?;
    Ok(Handles::add(t, container))
}

fn define(t: &Running, handle: i64, name: String, loader: Obj) -> JResult<Option<ClassRef>> {
    let container = Handles::<Container>::get(t, handle).map(|shared| shared.lock().clone());
    let container = container.map_err(|_| t.throw("java/lang/IllegalStateException", "the DEX file is closed"))?;
    super::define(t, &container, &name, loader, None)
}
