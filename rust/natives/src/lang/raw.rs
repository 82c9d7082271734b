//! References without handles, for hot natives that reach no safepoint before they are done with them.

use bytecode::Kind;
use layout::Ref;
use vm::{FromJava, IntoJava, JResult, Thread};

/// An argument or result that may be null, and is stale after the next safepoint.
#[derive(Clone, Copy)]
pub struct Raw(pub Ref);

impl FromJava<'_> for Raw {
    #[inline]
    unsafe fn from_java(_: &Thread, kind: Option<Kind>, bits: u64) -> JResult<Raw> {
        assert!(kind == Some(Kind::Ref), "a value of the wrong kind");
        Ok(Raw(Ref(bits as usize)))
    }
}

impl IntoJava for Raw {
    fn kind(&self) -> Option<Kind> {
        Some(Kind::Ref)
    }

    #[inline]
    fn into_bits(self) -> u64 {
        self.0.0 as u64
    }
}
