//! What both sides share of one VM. Java's threads find it through their token, and Python through the `Machine`.
//!
//! It has as fields only what every part needs. A later part keeps its own state here as a [`Part`], whose type the
//! bridge does not know. The VM sees the bridge as its `Host`, which `host` implements.

use std::any::Any;
use std::sync::OnceLock;

use vm::Running;

use crate::dialect::Dialect;
use crate::guests::Guests;
use crate::held::Held;
use crate::lent::Lent;
use crate::streams::Streams;

pub struct Bridge {
    pub dialect: Dialect,
    pub guests: Guests,
    pub held: Held,
    pub lent: Lent,
    pub streams: Streams,
    parts: [OnceLock<Box<dyn Any + Send + Sync>>; Slot::COUNT],
}

/// Where each [`Part`] is kept. Unlike `Vm::extension`, an index needs neither a lock nor a hash.
pub enum Slot {
    OwnMachine,
    Wrappers,
    Overrides,
    PeerClasses,
    Peers,
    Caller,
    Stubs,
    Layers,
    HaltNotice,
}

impl Slot {
    /// Counted from the last variant.
    const COUNT: usize = Slot::HaltNotice as usize + 1;
}

/// State of which each VM has one, made on first use.
pub trait Part: Any + Default + Send + Sync {
    const SLOT: Slot;
}

impl Bridge {
    pub fn new(streams: Streams) -> Bridge {
        Bridge {
            dialect: Dialect::default(),
            guests: Guests::default(),
            held: Held::default(),
            lent: Lent::default(),
            streams,
            parts: Default::default(),
        }
    }

    #[inline]
    pub fn of(t: &Running) -> &Bridge {
        (&*t.vm().config.host as &dyn Any).downcast_ref().expect("this module starts every VM that it sees")
    }

    #[inline]
    pub fn part<P: Part>(&self) -> &P {
        let part = self.parts[P::SLOT as usize].get_or_init(|| Box::new(P::default()));
        part.downcast_ref().expect("each part has a slot of its own")
    }
}
