//! Loading, linking and initialising classes (JVMS 5).
//!
//! Each of these may run Java, in a class loader or an initialiser, and so may be a safepoint. They need each other: to
//! initialise a class can mean to make an exception, whose class must be loaded and initialised.

pub(crate) mod constant;
mod define;
pub mod host;
mod initialize;
pub mod instance;
pub mod library;
mod load;
mod mirror;
mod modules;
mod resolve;
mod verify;

pub(crate) use self::define::measure_mirrors;
pub use self::define::{Definition, Hidden, array_of, define, forget_dex_members, throw_error};
pub(crate) use self::initialize::forget_lost_initializers;
pub use self::initialize::{forget_dex_failures, initialize};
pub use self::load::{ask_loader, describe_loader, find, load, load_type, loader_of};
pub(crate) use self::mirror::create_first_mirrors;
pub use self::modules::{define_module, describe_place, module_of, named_module, set_boot_unnamed_module};
pub(crate) use self::modules::{fill_in_modules, restore_packages};
pub use self::resolve::{link_member, load_named, nest_host, resolve, throw_again};
pub use self::verify::link;
pub(crate) use self::verify::{translate, translate_without_loading, verify_as};
