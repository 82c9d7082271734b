//! Method handles and call sites, on which dynamic languages rest.
//!
//! A handle is a tree of small methods, the *lambda forms*, which call each other through *linkers*. If the root is a
//! constant, so is the whole tree: each linker is replaced by its target, and the forms inline to almost nothing.
//! The root is usually the target of a `CallSite`, which is a constant until the VM hears otherwise.
//!
//! Handles of one shape share their forms, so a form's own profile says little about any one of them.

use bytecode::Type;
use layout::class::MethodId;
use layout::object::ELEMENTS_OFFSET;
use layout::site::Reason;

use super::calls::Lookup;
use super::inline::Call;
use super::{Builder, Edge, RARELY, Step};
use crate::env::{FieldFacts, Linker};
use crate::ir::{Access, Cond, Mode, Op, Region, Stamp, Value};
use crate::switches::Pass;
use crate::symbol::Symbol;

/// The fields that lead from a handle to its method, and to how a receiver selects that.
struct Fields {
    form: FieldFacts,
    entry: FieldFacts,
    resolved: FieldFacts,
    target: FieldFacts,
    /// The byte offset of the method in a table: the class's record, or its block for `interface`.
    slot: FieldFacts,
    /// The id of the interface that declares the method, or 0.
    interface: FieldFacts,
}

impl Builder<'_> {
    fn follows_call_sites(&self) -> bool {
        self.optimized && self.folder.switches.is_on(Pass::CallSites)
    }

    /// The target of a call site, if the code may rely on it.
    pub(super) fn constant_target(&mut self, site: Value) -> Option<Value> {
        let site = self.folder.graph.as_object(site).filter(|_| self.follows_call_sites())?;
        let target = self.world.env.call_site_target(site)?;
        Some(self.folder.graph.object(self.world, target))
    }

    /// Stands for the method with which one `guardWithTest` counts its outcomes. An outcome that it has never had is
    /// left to the interpreter, which counts it; so the next compilation does not make the same guess.
    ///
    /// Gives nothing if `counters` is not a constant, and the code has to count.
    pub(super) fn counted_outcome(&mut self, outcome: Value, counters: Value) -> Option<Step<Value>> {
        let counters = self.folder.graph.as_object(counters)?;
        let has_happened = |outcome: usize| {
            let offset = ELEMENTS_OFFSET + outcome * Type::Int.size();
            self.world.env.has_counted(counters, offset as u32)
        };
        let only_outcome = match [0, 1].map(has_happened) {
            [true, false] if self.follows_call_sites() => false,
            [false, true] if self.follows_call_sites() => true,
            _ => return Some(Ok(outcome)),
        };
        let zero = self.int(0);
        let as_before = Cond::equal(outcome, zero).when(!only_outcome);
        Some(self.guard(as_before, Reason::UntakenBranch).map(|()| self.int(only_outcome.into())))
    }

    pub(super) fn call_linker(&mut self, id: MethodId, linker: Linker, call: Call, returns: &mut Vec<Edge>) -> Step {
        let (key, passed) = match linker {
            Linker::InvokeBasic => (call.args[0], call.args),
            Linker::LinkTo => (call.args[call.args.len() - 1], &call.args[..call.args.len() - 1]),
        };
        let constant = self.folder.graph.as_object(key).filter(|_| self.optimized);
        if let Some(target) = constant.and_then(|key| self.world.env.linker_target(linker, key)) {
            return self.dispatch(target, Call { args: passed, ..call }, returns);
        }

        self.record(id, false, "the method handle is not a constant");
        let method = self.world.method(id);
        let call_target = |this: &mut Self, target, returns: &mut Vec<Edge>| {
            this.call_out(Op::Call, Some(target), &method, Call { args: passed, ..call }, returns)
        };
        if let Some(fields) = self.handle_fields() {
            let member = if linker == Linker::LinkTo { key } else { self.load_path(key, [fields.form, fields.entry])? };
            let resolved = self.load_path(member, [fields.resolved])?;
            if linker == Linker::LinkTo && &*method.name != "linkToStatic" {
                self.check_non_null(passed[0])?;
            }
            if !matches!(&*method.name, "linkToVirtual" | "linkToInterface") {
                let target = self.load_path(resolved, [fields.target])?;
                return call_target(self, target, returns);
            }
            self.call_selected(&fields, resolved, passed[0], |this, target| call_target(this, target, returns))?;
        }
        // The linker's own entry point covers every case, errors too.
        let linker = self.graph().address(Symbol::Method(id));
        self.call_out(Op::Call, Some(linker), &method, call, returns)
    }

    /// Builds `call` for the method that the receiver selects. The current path is then that on which it selects none.
    fn call_selected(
        &mut self,
        fields: &Fields,
        resolved: Value,
        receiver: Value,
        mut call: impl FnMut(&mut Self, Value) -> Step,
    ) -> Step {
        let entry = Access::new(Region::Fixed, Type::Long, Mode::Plain, 0);
        let slot = self.load_path(resolved, [fields.slot])?;
        let interface = self.load_field(resolved, fields.interface);
        let zero = self.int(0);
        let (of_class, of_interface) = self.fork(Cond::equal(interface, zero), 0.5);
        let mut unselected = Vec::new();

        if self.follow(of_class).is_ok() {
            let (is_virtual, is_direct) = self.fork(!Cond::equal(slot, zero), 1.0 - RARELY);
            unselected.extend(is_direct);
            if self.follow(is_virtual).is_ok() {
                let class = self.class_of(receiver);
                let record = self.class_record(class);
                let target = self.load(entry, &[record, slot], Stamp::ANY);
                let _ = call(self, target);
            }
        }
        if self.follow(of_interface).is_ok() {
            let Lookup { is_found, methods } = self.interface_methods(receiver, interface);
            let (found, missing) = self.fork(is_found, 1.0 - RARELY);
            unselected.extend(missing);
            if self.follow(found).is_ok() {
                let target = self.load(entry, &[methods, slot], Stamp::ANY);
                let _ = call(self, target);
            }
        }
        self.merge_paths(unselected)
    }

    fn load_path<const N: usize>(&mut self, object: Value, fields: [FieldFacts; N]) -> Step<Value> {
        fields.into_iter().try_fold(object, |object, field| {
            self.check_non_null(object)?;
            Ok(self.load_field(object, field))
        })
    }

    fn handle_fields(&self) -> Option<Fields> {
        let of_resolved = |name| self.library_field("java/lang/invoke/ResolvedMethodName", name);
        Some(Fields {
            form: self.library_field("java/lang/invoke/MethodHandle", "form")?,
            entry: self.library_field("java/lang/invoke/LambdaForm", "vmentry")?,
            resolved: self.library_field("java/lang/invoke/MemberName", "method")?,
            target: of_resolved("<target>")?,
            slot: of_resolved("<slot>")?,
            interface: of_resolved("<interface>")?,
        })
    }
}
