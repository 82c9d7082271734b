//! Finding the calls of a method.
//!
//! A call counts if it resolves to the method: it names the method's class, or a subtype that inherits the method.
//! Translating is the slow part, so a quick look at each class first rules out most of them.

use bytecode::{ClassDef, Code, MemberRef, Name, Op, Pc};
use dex::Tables;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::constants::{self, Argument};
use crate::index::Index;
use crate::listing::full_name;

pub struct Callee<'a> {
    /// In internal form. It need not be on the class path.
    pub class: &'a str,
    pub name: &'a str,
    /// The start of its descriptor. An empty one stands for all overloads.
    pub descriptor: &'a str,
}

pub struct CallSite {
    pub caller: String,
    /// In the caller's own format.
    pub offset: u32,
    /// Of the overload that is called.
    pub descriptor: Name,
    /// Without the receiver.
    pub arguments: Vec<Argument>,
}

/// Adds the classes and methods that it had to pass over to `faults`.
pub fn callers(index: &Index, callee: &Callee, faults: &mut Vec<String>) -> Vec<CallSite> {
    let mut search = Search { index, callee, verdicts: FxHashMap::default() };
    let suspects = search.dex_suspects();
    let mut sites = Vec::new();
    for name in index.names().filter(|&name| !index.is_dex(name) || suspects.contains(name)) {
        let Some(class) = index.class(name, faults).filter(|class| may_mention(class, callee.name)) else { continue };
        index.for_each_body(&class, faults, |method, code| {
            let calls = search.calls_in(&code);
            let mut arguments = constants::arguments(&code, &calls);
            sites.extend(calls.iter().map(|(pc, member)| CallSite {
                caller: full_name(&class, method),
                offset: code.offsets[*pc as usize],
                descriptor: member.descriptor.clone(),
                arguments:
                    arguments.remove(pc).unwrap_or_else(|| {
                        bytecode::parameters(&member.descriptor).map(|_| Argument::Unknown).collect()
                    }),
            }));
        });
    }
    sites
}

/// Only ASCII is spelt the same in a class file.
fn may_mention(class: &ClassDef, name: &str) -> bool {
    !name.is_ascii()
        || class.body.class_file().is_none_or(|file| memchr::memmem::find(&file, name.as_bytes()).is_some())
}

struct Search<'a> {
    index: &'a Index<'a>,
    callee: &'a Callee<'a>,
    /// Whether a call that names this class and this descriptor resolves to the callee.
    verdicts: FxHashMap<(String, Name), bool>,
}

impl Search<'_> {
    /// The DEX classes that may have a call.
    fn dex_suspects(&mut self) -> FxHashSet<String> {
        let mut suspects = FxHashSet::default();
        for file in self.index.dex_files() {
            let Ok(tables) = Tables::read(file) else {
                suspects.extend(file.class_names().map(str::to_owned));
                continue;
            };
            let name_of = |ty: u32| bytecode::class_name(&tables.types[ty as usize]);
            let methods = tables.methods.iter();
            let wanted = Vec::from_iter(methods.map(|it| self.is_callee(name_of(it.class), &it.name, &it.descriptor)));
            suspects.extend(tables.classes_that_may_call(file, &wanted).map(|ty| name_of(ty).to_owned()));
        }
        suspects
    }

    fn calls_in<'c>(&mut self, code: &'c Code) -> Vec<(Pc, &'c MemberRef)> {
        let call = |(pc, op): (Pc, &Op)| {
            let Op::Invoke { method, .. } = *op else { return None };
            let member = &code.methods[method as usize];
            self.is_callee(&member.class, &member.name, &member.descriptor).then_some((pc, member))
        };
        (0..).zip(&code.ops).filter_map(call).collect()
    }

    fn is_callee(&mut self, class: &str, name: &str, descriptor: &Name) -> bool {
        if name != self.callee.name || !descriptor.starts_with(self.callee.descriptor) {
            return false;
        }
        let key = (class.to_owned(), descriptor.clone());
        *self.verdicts.entry(key).or_insert_with(|| inherits(self.index, class, self.callee, descriptor))
    }
}

/// Whether a search for the method from `class` upward gets to the callee's class before another declares it.
fn inherits(index: &Index, class: &str, callee: &Callee, descriptor: &str) -> bool {
    let mut pending = vec![Name::from(class)];
    let mut seen = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if *name == *callee.class {
            return true;
        }
        let Some(class) = seen.insert(name.clone()).then(|| index.read(&name).ok()).flatten() else { continue };
        if class.methods.iter().any(|method| *method.name == *callee.name && *method.descriptor == *descriptor) {
            return false;
        }
        pending.extend(class.interfaces.into_iter().chain(class.superclass));
    }
    false
}
