//! A compiled method as a debugger sees it.
//!
//! Lines and inlined methods come from the code's positions. Values come from its sites, so a variable has one while
//! its frame waits in a call, and only if the method still needs it. Parameters also have theirs at the entry.

use std::ops::Range;

use bytecode::Pc;
use debug_info::{Call, Function, Line, PROLOGUE_LENGTH, Place, Scope, Variable};
use layout::call::{self, places};
use layout::site::{Location, Position};
use rustc_hash::FxHashMap;

use super::variables;
use crate::jit::{Code, source};
use crate::metadata::{Method, MethodRef};
use crate::runtime::CodeView;

/// What tells scopes apart: the caller's scope and its operation, and the index of the method.
type ScopeKey = (Option<(usize, Pc)>, u32);

struct Describer<'a> {
    view: CodeView<'a>,
    /// By their index in a position.
    methods: Vec<Source>,
    scopes: Vec<Scope>,
    indexes: FxHashMap<ScopeKey, usize>,
}

struct Source {
    method: MethodRef,
    variables: Vec<bytecode::Variable>,
}

/// # Safety
/// The code is in the cache and is not dead. `view` is its own.
pub unsafe fn describe(code: &Code, view: CodeView) -> Function {
    // SAFETY: code that is not dead names only loaded methods.
    let methods = code.summary.methods.iter().map(|&id| unsafe { Method::from_id(id) });
    let methods = methods.map(|method| Source { method, variables: variables::of(&method) }).collect();
    let mut describer = Describer { view, methods, scopes: Vec::new(), indexes: FxHashMap::default() };

    let positions = code.positions();
    let mut lines = Vec::new();
    for run in &positions.runs {
        let frames = Vec::from_iter(positions.frames_of(run.origin));
        lines.push(Line { start: run.start, scope: describer.enter(&frames), number: describer.line(frames[0]) });
    }
    lines.dedup_by_key(|line| (line.scope, line.number));

    let body = code.padding as u32..code.padding as u32 + code.body_size;
    if code.is_stub {
        let method = debug_info::Method { name: code.symbol(), file: "JNI".to_owned(), descriptor: "()V".into() };
        describer.scopes.push(Scope { method, inlined_at: None, variables: Vec::new() });
        lines.push(Line { start: 0, scope: 0, number: None });
    } else if code.osr.is_none() {
        describer.place_arguments(0..body.start + PROLOGUE_LENGTH + 1);
    }
    describer.place_at_sites();
    Function {
        symbol: code.symbol(),
        address: code.address,
        size: code.size as u32,
        // SAFETY: passed on.
        returns: debug_info::find_returns(unsafe { &code.bytes()[..body.end as usize] }),
        body,
        scopes: describer.scopes,
        lines,
    }
}

impl Describer<'_> {
    fn line(&self, position: Position) -> Option<u32> {
        self.methods[position.method as usize].method.line(position.pc)
    }

    /// The scope of the first of `frames`, which is the innermost. It is added if need be, after those of its callers.
    fn enter(&mut self, frames: &[Position]) -> usize {
        let mut caller: Option<(usize, Position)> = None;
        let mut scope = 0;
        for &position in frames.iter().rev() {
            let key = (caller.map(|(scope, call)| (scope, call.pc)), position.method);
            scope = *self.indexes.entry(key).or_insert(self.scopes.len());
            if scope == self.scopes.len() {
                let inlined_at = caller.map(|(scope, call)| Call { scope, line: self.line(call) });
                self.scopes.push(self.methods[position.method as usize].scope(inlined_at));
            }
            caller = Some((scope, position));
        }
        scope
    }

    fn place_arguments(&mut self, prologue: Range<u32>) {
        let Source { method, variables } = &self.methods[0];
        let arguments = Vec::from_iter(places(method.parameters.iter().copied()));
        for variable in variables.iter().filter(|variable| variables::is_parameter(method, variable)) {
            let place = match arguments[usize::from(variable.register)] {
                call::Place::Integer(index) => Place::IntegerArgument(index),
                call::Place::Float(index) => Place::FloatArgument(index),
                call::Place::Overflow(_) => continue,
            };
            add_place(&mut self.scopes[0], variable, prologue.clone(), place);
        }
    }

    fn place_at_sites(&mut self) {
        for (return_offset, site) in self.view.sites.iter() {
            // A debugger looks a caller up one byte before its return address.
            let end = self.view.padding as u32 + return_offset;
            let frames = Vec::from_iter(site.frames());
            let mut caller = None;
            for (position, registers) in frames.into_iter().rev().zip(site.state().registers) {
                let Some(&scope) = self.indexes.get(&(caller, position.method)) else { break };
                let Source { method, variables } = &self.methods[position.method as usize];
                let offset = method.source_offset(position.pc);
                for variable in variables.iter().filter(|variable| variable.scope.contains(&offset)) {
                    let location = registers.iter().find(|(register, _)| *register == variable.register);
                    if let Some(place) = location.and_then(|&(_, location)| place_of(self.view, location)) {
                        add_place(&mut self.scopes[scope], variable, end - 1..end, place);
                    }
                }
                caller = Some((scope, position.pc));
            }
        }
    }
}

impl Source {
    fn scope(&self, inlined_at: Option<Call>) -> Scope {
        let Source { method, variables: listed } = self;
        let mut variables: Vec<Variable> = Vec::new();
        for variable in listed {
            // The `i` of two loops is one variable here.
            if !variables.iter().any(|other| is_same(other, variable)) {
                variables.push(Variable {
                    name: variable.name.clone(),
                    descriptor: variable.descriptor.clone(),
                    is_parameter: variables::is_parameter(method, variable),
                    places: Vec::new(),
                });
            }
        }
        let name = format!("{}.{}", method.holder.java_name(), method.name);
        let file = source::path(&method.holder);
        Scope {
            method: debug_info::Method { name, file, descriptor: method.descriptor.clone() },
            inlined_at,
            variables,
        }
    }
}

fn is_same(described: &Variable, listed: &bytecode::Variable) -> bool {
    described.name == listed.name && described.descriptor == listed.descriptor
}

fn add_place(scope: &mut Scope, variable: &bytecode::Variable, range: Range<u32>, place: Place) {
    if let Some(described) = scope.variables.iter_mut().find(|described| is_same(described, variable)) {
        described.places.push((range, place));
    }
}

/// An object whose allocation was optimised away is nowhere.
fn place_of(view: CodeView, location: Location) -> Option<Place> {
    match location {
        Location::Slot(slot) => Some(Place::Slot(slot)),
        Location::Constant(bits) => Some(Place::Constant(bits)),
        Location::Root(index) => Some(Place::Memory(view.roots[index as usize].as_ptr() as usize)),
        Location::Virtual(_) => None,
    }
}
