//! The one native of object serialization.

use vm::native::Binding;
use vm::{ClassRef, Thread, natives};

pub static NATIVES: &[Binding] = natives!("java/io/ObjectStreamClass" {
    "hasStaticInitializer(Ljava/lang/Class;)Z" => |t: &Thread, class: ClassRef| {
        // HotSpot initialises the class to find this out, and programs can tell.
        class.initialize(t)?;
        Ok(class.declared_method("<clinit>", "()V").is_some())
    },
});
