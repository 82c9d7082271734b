//! Where a VM converts values otherwise than by default. `tierup.jpype` asks for this, to behave as JPype does.

use std::sync::atomic::AtomicBool;

#[derive(Default)]
pub struct Dialect {
    /// Whether a `String` comes to Python as a proxy.
    pub keeps_strings: AtomicBool,
    /// Whether every number keeps its Java type: a box comes as a proxy, and a primitive with its mark from `boxes`.
    /// An integer without a mark is then Python's own, and its box is a `Long`.
    pub keeps_number_types: AtomicBool,
    /// Whether Python is asked for more forms of a value that has one already, such as a tuple.
    pub has_own_conversions: AtomicBool,
}
