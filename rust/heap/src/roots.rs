//! All that the heap asks of the rest of the VM.

use layout::Ref;

/// The references from outside the heap. While it is asked for them, the VM must not read objects
/// or take the heap's lock (by allocating or asking for statistics); `after_marking` may read them.
pub trait Roots {
    /// May be called several times in one collection, and may present null, or a slot twice. Unless
    /// `full`, it may leave out objects that are not young.
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref));
    /// Called once, and presents each slot once, though `strong` may present it too. `visit` answers
    /// false for a dead object.
    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool);
    /// Called in a full collection before anything moves or is freed, to pick classes to unload.
    /// Their records must stay readable until the collection ends.
    fn after_marking(&mut self, is_live: &dyn Fn(Ref) -> bool);
    /// In a full collection, gives `keep` the objects that are live because certain others are. It is called each time
    /// that marking has run dry.
    fn dependent(&mut self, _is_live: &dyn Fn(Ref) -> bool, _keep: &mut dyn FnMut(Ref)) {}
    /// In a full collection, gives `keep` dead objects that must last until the next. Like objects with finalisers,
    /// they lose their weak references, but not their phantom ones.
    fn revived(&mut self, _keep: &mut dyn FnMut(Ref)) {}
}
