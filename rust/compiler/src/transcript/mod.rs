//! Saving compiled code, and finding out whether it is right for another run.
//!
//! The compiler knows the VM only through [`crate::env::Env`]. So its code is right for any VM that would give the same
//! answers, and a *transcript* lists them. Restoring puts the same questions to the new VM, in the same order:
//!
//! ```text
//! question                          answer then             now               binds
//! method(m0)                        static (I)I, in c1      the same          c1 = Codec
//! resolved_field(m0, pc 3)          int at +112, in c2      the same          c2 = Limits
//! is_initialized(c2)                yes                     yes
//! mirror(c2)                        o3                                        o3 = Limits.class
//! read(o3, +112)                    4096                    8192              the code is refused
//! ```
//!
//! Classes, methods and objects are numbered as they turn up, and an answer binds its numbers to what the new VM names. No
//! two numbers may get the same thing, since the compiler compares ids. That is how code finds a lambda's class or a
//! method handle again, although those have no name that lasts. Only a class that a profile brought up is looked for,
//! by its [`crate::env::ClassKey`]; any class will do there, because the code tests for it.
//!
//! Left out is what the code is right without: profiles, traps, and each answer of "not known", where the compiler has
//! emitted a check, a call or an exit. The rest is compared whole, so a changed JAR, another class path or another value
//! of a constant needs no rule of its own.

mod answer;
mod question;
mod record;
mod replay;
mod saved;

pub use self::question::Question;
pub(crate) use self::record::Recorder;
pub use self::replay::{Obstacle, Problem, restore};
