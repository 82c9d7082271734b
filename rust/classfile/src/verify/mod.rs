//! Bytecode verification (JVMS 4.10).
//!
//! [`rules`] and [`members`] give the effect of each instruction on a frame. Two drivers share
//! them: [`checking`] follows the stack map of a modern class in one pass, and [`inference`]
//! computes the frames of an old one.

mod checking;
mod frame;
mod inference;
mod members;
mod rules;

use bytecode::{Access, Budget, ClassDef, ClassError, Hierarchy, MethodDef, RefType, RefTypes};

use crate::attributes::Body;
use crate::file::ClassFile;
use crate::instruction::{Listing, reject};
use crate::reader::Result;
use frame::{Frame, Value};

/// The verification of one method.
struct Verifier<'a, 'h> {
    file: &'a ClassFile,
    class: &'a ClassDef,
    method: &'a MethodDef,
    body: &'a Body<'a>,
    listing: &'a Listing,
    types: &'a mut RefTypes<'h>,
    /// What each row of the exception table catches.
    caught: Vec<Value>,
    budget: Budget,
    /// The instruction in hand, and the frame before it.
    offset: u32,
    frame: Frame,
}

pub fn verify(file: &ClassFile, class: &ClassDef, hierarchy: &mut dyn Hierarchy) -> Result<()> {
    let mut types = RefTypes::new(class, hierarchy);
    let mut attempt = |infer| {
        let methods = class.methods.iter().enumerate();
        let mut concrete = methods.filter(|(_, method)| !method.access.intersects(Access::ABSTRACT | Access::NATIVE));
        concrete.try_for_each(|(index, _)| verify_method(file, class, index, &mut types, infer))
    };
    match attempt(file.major < 50) {
        // Java 6 introduced stack maps, but did not yet require them.
        Err(ClassError::Verify(_) | ClassError::Format(_)) if file.major == 50 => attempt(true),
        outcome => outcome,
    }
}

fn verify_method(file: &ClassFile, class: &ClassDef, index: usize, types: &mut RefTypes, infer: bool) -> Result<()> {
    let method = &class.methods[index];
    let body = &file.body(index)?;
    let listing = &Listing::new(body).map_err(|error| error.in_method(class, method, None))?;
    let mut verifier = Verifier {
        file,
        class,
        method,
        body,
        listing,
        types,
        caught: Vec::new(),
        budget: Budget::default(),
        offset: 0,
        frame: Frame::default(),
    };
    let outcome = verifier.check_catches().and_then(|()| if infer { verifier.infer() } else { verifier.check() });
    outcome.map_err(|error| error.in_method(class, method, Some(verifier.offset)))
}

impl Verifier<'_, '_> {
    fn check_catches(&mut self) -> Result<()> {
        for catch in &self.body.catches {
            self.offset = catch.target;
            let throwable = self.types.named("java/lang/Throwable");
            let class = if catch.class == 0 { throwable } else { self.types.named(self.file.pool.class(catch.class)?) };
            if !self.types.is_assignable(class, throwable)? {
                return reject(format!("the handler catches {}, which is not a Throwable", self.types.describe(class)));
            }
            self.caught.push(Value::Object(class));
        }
        self.offset = 0;
        Ok(())
    }

    /// The receiver and the parameters, one entry each.
    fn arguments(&mut self) -> Vec<Value> {
        let receiver = match (&*self.method.name, self.types.this) {
            _ if self.method.access.contains(Access::STATIC) => None,
            ("<init>", this) if this != RefType::OBJECT => Some(Value::UninitializedThis),
            (_, this) => Some(Value::Object(this)),
        };
        let parameters =
            bytecode::parameters(&self.method.descriptor).map(|descriptor| Value::of(descriptor, self.types));
        receiver.into_iter().chain(parameters).collect()
    }

    /// Calls `visit` with the target and the frame of each handler that covers the instruction in hand.
    fn for_each_handler(&mut self, mut visit: impl FnMut(&mut Self, usize, &Frame) -> Result<()>) -> Result<()> {
        let body = self.body;
        self.budget.spend(body.catches.len() / 8)?;
        for (row, catch) in body.catches.iter().enumerate() {
            if catch.covers(self.offset) {
                if body.max_stack == 0 {
                    return reject("the operand stack has no room for an exception");
                }
                let frame = self.frame.catching(self.caught[row]);
                visit(self, self.listing.index(catch.target), &frame)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn mismatch<T>(&self, expected: &str, found: Value) -> Result<T> {
        reject(format!("expected {expected}, but found {}", found.describe(self.types)))
    }
}
