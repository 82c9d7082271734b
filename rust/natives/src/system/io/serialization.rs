//! The one native of object serialization.

use vm::native::Binding;
use vm::{ClassRef, Running, class, natives};

pub static NATIVES: &[Binding] = natives!("java/io/ObjectStreamClass" {
    "hasStaticInitializer(Ljava/lang/Class;)Z" => |t: &Running, class: ClassRef| {
        // HotSpot initialises the class to find this out, and programs can tell.
        class::initialize(t, class)?;
        Ok(class.declared_method("<clinit>", "()V").is_some())
    },
});
