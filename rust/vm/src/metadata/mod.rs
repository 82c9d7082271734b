//! Loaders, classes, fields and methods, and every question about them that needs no loading.
//!
//! Nothing here knows of threads, makes a handle or reaches a safepoint.

mod access;
mod build;
mod class;
mod constraints;
mod fields;
mod known;
mod linkage;
mod loader;
mod meta;
mod method;
mod registry;
mod revision;
mod root;
mod select;
mod space;
mod stub;
mod tables;
mod translation;

pub(crate) use self::access::element_class;
pub use self::access::{FieldAccess, LinkError, Target, accessible_class, link_call, link_field};
pub(crate) use self::class::interface_of;
pub use self::class::{Class, ClassRef, Field, FieldRef, Form, package_of};
pub use self::known::Known;
pub(crate) use self::known::{ContinuationParts, HandleFields, Implicit};
pub(crate) use self::linkage::{Resolution, state};
pub(crate) use self::loader::Rank;
pub use self::loader::{Loader, LoaderRef};
pub use self::meta::Meta;
pub use self::method::{Method, MethodRef, Role};
pub(crate) use self::method::{member_key, split_signature};
pub use self::registry::Classes;
pub(crate) use self::revision::{History, Revision};
pub use self::root::Root;
pub(crate) use self::root::{Anchor, Chunk};
pub(crate) use self::stub::Stub;
pub(crate) use self::translation::{Loaded, Translation};
