//! `java.net`: addresses, names and interfaces. Its sockets are built on [`super::nio_ch`].

pub mod addresses;
pub mod interfaces;
