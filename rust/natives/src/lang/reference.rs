//! `java.lang.ref`. The collector stops the world, so reading or clearing a referent needs no barrier.

use layout::Ref;
use layout::object::REFERENT_OFFSET;
use vm::native::Binding;
use vm::{JResult, Obj, Running, gc, leaves, natives, threads};

use super::ignore;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/ref/Reference" {
        "hasReferencePendingList()Z" => |t: &Running| Ok(threads::will_handle_references(t)),
        "waitForReferencePendingList()V" => vm::wait::for_pending_references,
        "getAndClearReferencePendingList()Ljava/lang/ref/Reference;" => take_pending,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled()Z" => |_: &Running| Ok(true),
        "reportComplete(Ljava/lang/Object;)V" => ignore,
    }
);

pub static LEAVES: &[Binding] = leaves!(
    "java/lang/ref/Reference" {
        "get0()Ljava/lang/Object;" => referent,
        "refersTo0(Ljava/lang/Object;)Z" => refers_to,
        "clear0()V" => clear,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0(Ljava/lang/Object;)Z" => refers_to,
        "clear0()V" => clear,
    }
);

fn take_pending(t: &Running) -> JResult<Option<Obj<'_>>> {
    Ok(gc::take_pending_references(t))
}

extern "C" fn referent(this: Ref) -> Ref {
    // SAFETY: the receiver is a `Reference`.
    unsafe { this.at::<Ref>(REFERENT_OFFSET).read_volatile() }
}

extern "C" fn refers_to(this: Ref, object: Ref) -> i32 {
    (referent(this) == object).into()
}

extern "C" fn clear(this: Ref) {
    // SAFETY: the receiver is a `Reference`.
    unsafe { this.at::<Ref>(REFERENT_OFFSET).write_volatile(Ref::NULL) }
}
