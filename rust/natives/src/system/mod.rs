//! The natives that touch the operating system, which is Linux.
//!
//! Whatever Java opens is kept in a table of its VM and released with it. A call that may be slow
//! runs with the thread blocked, on memory that does not move. No wait depends on a signal.

mod descriptor;
mod descriptor_limit;
mod desktop;
pub(crate) mod directory;
mod environment;
pub(crate) mod faults;
mod foreign;
pub(crate) mod handles;
mod io;
mod libraries;
pub(crate) mod machine;
mod net;
mod nio_ch;
mod nio_fs;
mod open;
mod os;
pub(crate) mod policy;
mod preferences;
mod process;
mod rewritten;
mod signals;
mod standard;
mod time_zone;
mod wait;
mod zip;

use vm::native::Binding;

pub(crate) use self::descriptor::Offsets;
pub use self::descriptor_limit::DescriptorLimit;
pub(crate) use self::io::streams::is_appending;
pub use self::policy::Policy;
pub(crate) use self::process::children::forget_children;
pub use self::signals::deliver_signal;
pub(crate) use self::wait::forget_bells;

pub static TABLES: &[&[Binding]] = &[
    desktop::NATIVES,
    directory::NATIVES,
    environment::NATIVES,
    foreign::downcalls::LINKER,
    foreign::downcalls::NATIVES,
    foreign::upcalls::NATIVES,
    io::console::NATIVES,
    io::file_system::NATIVES,
    io::serialization::NATIVES,
    io::streams::NATIVES,
    libraries::NATIVES,
    net::addresses::NATIVES,
    net::interfaces::NATIVES,
    nio_ch::datagrams::NATIVES,
    nio_ch::files::NATIVES,
    nio_ch::mappings::NATIVES,
    nio_ch::options::NATIVES,
    nio_ch::selectors::NATIVES,
    nio_ch::sockets::NATIVES,
    nio_ch::transfer::NATIVES,
    nio_fs::attributes::NATIVES,
    nio_fs::files::NATIVES,
    nio_fs::mounts::NATIVES,
    nio_fs::users::NATIVES,
    nio_fs::watch::NATIVES,
    preferences::NATIVES,
    process::children::NATIVES,
    process::handle::NATIVES,
    process::launch::NATIVES,
    signals::NATIVES,
    time_zone::NATIVES,
    rewritten::NATIVES,
    zip::checksums::NATIVES,
    zip::deflater::NATIVES,
    zip::inflater::NATIVES,
];
