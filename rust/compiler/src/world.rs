//! The VM as one compilation sees it: [`Env`] behind caches, so that an answer is asked for once and
//! never changes while the compiler relies on it.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use bytecode::{Pc, Type};
use layout::ClassId;
use layout::call::Addresses;
use layout::class::MethodId;
use rustc_hash::FxHashMap;

use crate::env::{Body, ClassFacts, Env, MethodFacts};
use crate::flow::Flow;
use crate::profile::{MethodProfile, SiteProfile};
use crate::request::Compiled;
use crate::symbol::{self, Symbol, SymbolUse};

pub struct World<'a> {
    pub env: &'a dyn Env,
    addresses: Addresses,
    classes: RefCell<FxHashMap<ClassId, Rc<ClassFacts>>>,
    initialized: RefCell<FxHashMap<ClassId, bool>>,
    methods: RefCell<FxHashMap<MethodId, Rc<MethodFacts>>>,
    sources: RefCell<FxHashMap<MethodId, Option<Rc<Source>>>>,
}

/// A method that has register code.
pub struct Source {
    pub id: MethodId,
    pub facts: Rc<MethodFacts>,
    pub body: Arc<Body>,
    pub profile: Option<Arc<MethodProfile>>,
    /// Its size as inlining counts it, once that has been asked for.
    pub reached_size: OnceCell<usize>,
    flow: OnceCell<Flow>,
}

impl Source {
    pub fn flow(&self) -> &Flow {
        self.flow.get_or_init(|| Flow::new(&self.body.code))
    }

    pub fn site(&self, pc: Pc) -> Option<&SiteProfile> {
        self.profile.as_ref()?.sites.get(&pc)
    }
}

impl<'a> World<'a> {
    pub fn new(env: &'a dyn Env) -> World<'a> {
        World {
            env,
            addresses: env.addresses(),
            classes: RefCell::default(),
            initialized: RefCell::default(),
            methods: RefCell::default(),
            sources: RefCell::default(),
        }
    }

    pub fn class(&self, class: ClassId) -> Rc<ClassFacts> {
        self.classes.borrow_mut().entry(class).or_insert_with(|| Rc::new(self.env.class(class))).clone()
    }

    pub fn is_initialized(&self, class: ClassId) -> bool {
        *self.initialized.borrow_mut().entry(class).or_insert_with(|| self.env.is_initialized(class))
    }

    pub fn method(&self, method: MethodId) -> Rc<MethodFacts> {
        self.methods.borrow_mut().entry(method).or_insert_with(|| Rc::new(self.env.method(method))).clone()
    }

    pub fn source(&self, id: MethodId) -> Option<Rc<Source>> {
        let load = || {
            let body = self.env.body(id)?;
            let profile = self.env.profile(id);
            Some(Rc::new(Source {
                id,
                facts: self.method(id),
                body,
                profile,
                reached_size: OnceCell::new(),
                flow: OnceCell::new(),
            }))
        };
        self.sources.borrow_mut().entry(id).or_insert_with(load).clone()
    }

    pub fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        class == of || self.env.is_subtype(class, of)
    }

    /// Whether the class is an interface, or an array of one at any depth.
    pub fn ends_in_interface(&self, class: ClassId) -> bool {
        let facts = self.class(class);
        facts.is_interface || facts.element.is_some_and(|(ty, inner)| ty == Type::Ref && self.ends_in_interface(inner))
    }

    /// Whether no object can be an instance of both classes.
    pub fn are_disjoint(&self, first: ClassId, second: ClassId) -> bool {
        !self.is_subtype(first, second)
            && !self.is_subtype(second, first)
            && !self.ends_in_interface(first)
            && !self.ends_in_interface(second)
    }

    /// What a symbol stands for in this run.
    pub fn value_of(&self, symbol: Symbol) -> usize {
        match symbol {
            Symbol::Class(class) => class.0 as usize,
            Symbol::Record(class) => self.addresses.class_base + class.0 as usize,
            Symbol::Mirror(class) => self.env.mirror_address(class),
            Symbol::Method(method) => method.0,
            Symbol::Countdown(method) => method.0 + self.addresses.countdown_offset,
            Symbol::Leaf(method) => {
                self.method(method).leaf.expect("the method was a leaf when it was asked about").address
            }
            Symbol::Probe(address) => address,
            Symbol::ClassBase => self.addresses.class_base,
            Symbol::CardBase => self.addresses.card_base,
            Symbol::RuntimeStub => self.addresses.runtime_stub,
            Symbol::IntegerRuntimeStub => self.addresses.integer_runtime_stub,
            Symbol::CopyReferences => self.addresses.copy_references,
            Symbol::CopyBytes => libc::memmove as *const () as usize,
            Symbol::FloatRemainder => symbol::float_remainder as *const () as usize,
            Symbol::DoubleRemainder => symbol::double_remainder as *const () as usize,
        }
    }

    /// Writes the value of each symbol into the code.
    pub fn bind(&self, compiled: &mut Compiled) {
        for &SymbolUse { offset, symbol } in compiled.symbols.iter().flatten() {
            let value = self.value_of(symbol).to_le_bytes();
            compiled.code[offset as usize..][..symbol.size()].copy_from_slice(&value[..symbol.size()]);
        }
    }

    pub fn library_class(&self, name: &str) -> Option<ClassId> {
        self.env.find_class(None, name)
    }
}
