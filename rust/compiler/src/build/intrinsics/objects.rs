//! Intrinsics of `Object`, `Class`, `Thread`, references and the method handle machinery.

use std::mem::offset_of;

use bytecode::{Hints, Kind, Type};
use layout::ClassId;
use layout::call::RuntimeCall;
use layout::object::{HEADER_SIZE, MirrorInfo, REFERENT_OFFSET, STATUS_OFFSET, status};
use layout::site::Resume;

use super::{Builder, Outcome, Stop};
use crate::build::RARELY;
use crate::build::objects::instance_access;
use crate::env::FieldFacts;
use crate::ir::{Access, Binary, Cond, Mode, NULL, Node, OnNull, Op, Region, Stamp, Test, Value};

/// An object that may be of more classes is cloned by the runtime.
const MOST_CLONED_CLASSES: usize = 4;

impl Builder<'_> {
    pub(super) fn object_method(&mut self, class: &str, name: &str, args: &[Value]) -> Outcome {
        let referent = Access::new(Region::Any, Type::Ref, Mode::Opaque, REFERENT_OFFSET);
        Ok(match (class, name) {
            ("java/lang/Object", "getClass") => {
                let class = self.class_of(args[0]);
                self.emit(
                    Node::new(Op::Mirror, Some(Kind::Ref), &[class]).with_stamp(self.instance_stamp("java/lang/Class")),
                )
            }
            ("java/lang/Object", "hashCode") | ("java/lang/System", "identityHashCode") => {
                self.identity_hash(args[0])?
            }
            ("java/lang/Object", "clone") if self.element_of(args[0]).is_some() => self.clone_array(args[0])?,
            ("java/lang/Object", "clone") => match self.clone_instance(args[0]) {
                Some(copy) => copy,
                None => self.clone_by_cases(args[0])?,
            },
            ("java/lang/Thread", name @ ("currentThread" | "currentCarrierThread")) => {
                let op = if name == "currentThread" { Op::CurrentThread } else { Op::CarrierThread };
                self.emit(Node::new(op, Some(Kind::Ref), &[]).with_stamp(self.instance_stamp(class)))
            }
            ("java/lang/Thread", "scopedValueCache" | "setScopedValueCache") => {
                let field = self.library_field(class, "<scoped value cache>").ok_or(Stop::Declined)?;
                let carrier = Node::new(Op::CarrierThread, Some(Kind::Ref), &[]).with_stamp(self.instance_stamp(class));
                let carrier = self.emit(carrier);
                match *args {
                    [cache] => {
                        self.store(instance_access(field), &[carrier, cache]);
                        NULL
                    }
                    _ => self.load_field(carrier, field),
                }
            }
            ("java/lang/ref/Reference", "get" | "get0") => self.load(referent, &args[..1], Stamp::ANY),
            ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "refersTo0") => {
                let referent = self.load(referent, &args[..1], Stamp::ANY);
                self.boolean(Cond::equal(referent, args[1]))
            }
            ("java/lang/ref/Reference", "reachabilityFence")
            | ("java/lang/Thread", "ensureMaterializedForStackWalk") => {
                self.emit(Node::new(Op::KeepAlive, None, args));
                NULL
            }
            ("java/lang/invoke/MethodHandleImpl", "isCompileConstant") => {
                let is_constant = self.folder.graph[args[0]].op.floats();
                self.int(is_constant.into())
            }
            ("java/lang/invoke/MethodHandleImpl", "profileBoolean") => {
                self.counted_outcome(args[0], args[1]).ok_or(Stop::Declined)??
            }
            ("jdk/internal/reflect/Reflection", "getCallerClass") => self.caller_class().ok_or(Stop::Declined)?,
            _ => return Err(Stop::Declined),
        })
    }

    fn instance_stamp(&self, class: &str) -> Stamp {
        Stamp { non_null: true, ..Stamp::declared(self.world, self.world.library_class(class)) }
    }

    /// Reads a hash that is already in the header. Making one, or finding it in a monitor, is left to the runtime.
    fn identity_hash(&mut self, object: Value) -> Outcome {
        self.prefer(Cond::non_null(object), 0.99)?;
        let word = self.load(Access::new(Region::Any, Type::Int, Mode::Opaque, STATUS_OFFSET), &[object], Stamp::ANY);
        let [mask, hashed, shift] =
            [status::TAG_MASK, status::HASHED, status::PAYLOAD_SHIFT].map(|bits| self.int(bits as i32));
        let tag = self.binary(Binary::And, word, mask);
        let (present, absent) = self.fork(Cond::equal(tag, hashed), 0.98);
        let mut hashes = Vec::new();
        if self.follow(present).is_ok() {
            let hash = self.binary(Binary::Ushr, word, shift);
            hashes.push(self.edge_with(hash));
        }
        let ask = Node::new(Op::Runtime(RuntimeCall::IdentityHash), Some(Kind::Int), &[object]);
        if let Ok(hash) = self.follow(absent).and_then(|()| self.site(ask, Resume::Before)) {
            hashes.push(self.edge_with(hash));
        }
        Ok(self.merge(hashes, |_| true)?[0])
    }

    fn clone_instance(&mut self, object: Value) -> Option<Value> {
        let cloneable = self.world.library_class("java/lang/Cloneable")?;
        let class = self.stamp(object).exact_class().filter(|&class| self.world.is_subtype(class, cloneable))?;
        let copy = self.new_inline(class)?;
        for (_, field) in self.world.env.instance_fields(class) {
            let access = Access { mode: Mode::Plain, ..instance_access(field) };
            let value = self.load(access, &[object], Stamp::declared(self.world, field.class));
            self.store(access, &[copy, value]);
        }
        Some(copy)
    }

    /// Tests for each class that the object can have so far, since a base class often clones for its few subclasses.
    fn clone_by_cases(&mut self, object: Value) -> Outcome {
        let subtypes = |class| self.world.env.concrete_subtypes(class, MOST_CLONED_CLASSES);
        let classes = self.stamp(object).class.and_then(subtypes).unwrap_or_default();
        let mut copies = Vec::new();
        for (index, &class) in classes.iter().enumerate() {
            let chance = (1.0 - RARELY) / (classes.len() - index) as f32;
            let (is_it, is_other) = self.fork(Cond::exactly(object, class, OnNull::Impossible), chance);
            if self.follow(is_it).is_ok() {
                match self.clone_instance(object) {
                    Some(copy) => copies.push(self.edge_with(copy)),
                    None => self.declined.push(self.path()),
                }
            }
            if self.follow(is_other).is_err() {
                return Ok(self.merge(copies, |_| true)?[0]);
            }
        }
        if let Ok(copy) = self.clone_at_run_time(object) {
            copies.push(self.edge_with(copy));
        }
        Ok(self.merge(copies, |_| true)?[0])
    }

    /// For an object whose class is not known. The runtime's short way spares the frame of a native.
    fn clone_at_run_time(&mut self, object: Value) -> Outcome {
        let stamp = Stamp { non_null: false, ..self.stamp(object) };
        let node = Node::new(Op::Runtime(RuntimeCall::TryClone), Some(Kind::Ref), &[object]);
        let copy = self.site(node, Resume::Before)?;
        self.prefer(Cond::non_null(copy), 0.99)?;
        self.folder.refine(copy, stamp);
        Ok(copy)
    }

    /// The class of the method that the current, caller-sensitive one is inlined into.
    fn caller_class(&mut self) -> Option<Value> {
        let [.., caller, sensitive] = &self.frames[..] else { return None };
        let facts = &caller.source.facts;
        let name = &self.world.class(facts.holder).name;
        const REFLECTION: [&str; 3] = ["java/lang/reflect/", "java/lang/invoke/", "jdk/internal/reflect/"];
        let is_reflection = REFLECTION.iter().any(|package| name.starts_with(package));
        // The real search steps over such frames, and the one beyond may not be part of this compilation.
        let is_skipped = is_reflection || facts.hints.intersects(Hints::HIDDEN | Hints::LAMBDA_FORM);
        let applies = !is_skipped && sensitive.source.facts.hints.contains(Hints::CALLER_SENSITIVE);
        let mirror = applies.then(|| self.world.env.mirror(facts.holder))?;
        Some(self.folder.graph.object(self.world, mirror))
    }

    /// The class that a constant `Class` stands for.
    pub(super) fn known_class(&self, mirror: Value) -> Option<ClassId> {
        self.world.env.mirrored_class(self.folder.graph.as_object(mirror)?)
    }

    /// The id of the class that a `Class`, which is not null, stands for.
    pub(super) fn mirrored_class(&mut self, mirror: Value) -> Value {
        match self.known_class(mirror) {
            Some(class) => self.graph().class_id(class),
            None if self.folder.graph[mirror].op == Op::Mirror => self.folder.graph[mirror].args[0],
            None => {
                let access =
                    Access::new(Region::Fixed, Type::Int, Mode::Plain, HEADER_SIZE + offset_of!(MirrorInfo, class));
                self.load(access, &[mirror], Stamp::ANY)
            }
        }
    }

    pub(super) fn class_method(&mut self, name: &str, args: &[Value]) -> Outcome {
        let known = args.first().and_then(|&mirror| self.known_class(mirror));
        match (name, known) {
            ("isInstance", Some(class)) if self.world.class(class).is_primitive => Ok(self.int(0)),
            ("isInstance", Some(class)) => Ok(self.boolean(Cond::instance_of(args[1], class, OnNull::Fail))),
            ("isInstance", None) => {
                self.prefer(Cond::non_null(args[1]), 0.98)?;
                let cond = Cond::new(Test::Subtype, self.class_of(args[1]), self.mirrored_class(args[0]));
                Ok(self.boolean(cond))
            }
            ("cast", Some(class)) if !self.world.class(class).is_primitive => {
                self.require(Cond::instance_of(args[1], class, OnNull::Pass))?;
                Ok(args[1])
            }
            ("isAssignableFrom", _) => {
                self.require(Cond::non_null(args[1]))?;
                let cond = Cond::new(Test::Subtype, self.mirrored_class(args[1]), self.mirrored_class(args[0]));
                Ok(self.boolean(cond))
            }
            ("getSuperclass", _) => {
                let field = self.library_field("java/lang/Class", "<superclass>").ok_or(Stop::Declined)?;
                Ok(self.load_field(args[0], FieldFacts { is_constant: true, ..field }))
            }
            ("isInterface", Some(class)) => Ok(self.int(self.world.class(class).is_interface.into())),
            ("isPrimitive", Some(class)) => Ok(self.int(self.world.class(class).is_primitive.into())),
            ("isArray", Some(class)) => Ok(self.int(self.world.class(class).element.is_some().into())),
            _ => Err(Stop::Declined),
        }
    }
}
