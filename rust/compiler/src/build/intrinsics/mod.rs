//! Library methods that the compiler knows by name.
//!
//! An intrinsic builds the common case. It states its preconditions with `require` before it has
//! any effect; where they fail, the real method runs.

mod arrays;
mod numbers;
mod objects;
mod unsafe_access;

use layout::class::MethodId;
use layout::site::Reason;

use super::{Builder, Edge, Ended, RARELY, Step};
use crate::env::MethodFacts;
use crate::ir::{Cond, Value};

/// Why an intrinsic has no result on the current path.
enum Stop {
    Ended,
    /// It does not apply, so the real method runs.
    Declined,
}

impl From<Ended> for Stop {
    fn from(_: Ended) -> Stop {
        Stop::Ended
    }
}

/// The result, which is null for a `void` method.
type Outcome = Result<Value, Stop>;

impl Builder<'_> {
    /// Builds what an intrinsic covers of a call. The current path is then that of the remaining cases.
    pub(super) fn try_intrinsic(
        &mut self,
        id: MethodId,
        method: &MethodFacts,
        args: &[Value],
        returns: &mut Vec<Edge>,
    ) -> Step {
        let class = self.world.class(method.holder);
        let name = &*method.name;
        let descriptor = &*method.descriptor;
        let outcome = match &*class.name {
            "java/lang/Math" | "java/lang/StrictMath" => self.math(name, method, args),
            "java/lang/Integer" | "java/lang/Long" | "java/lang/Short" | "java/lang/Character" if name == "valueOf" => {
                self.boxed(id, method, args)
            }
            "java/lang/Integer" | "java/lang/Long" | "java/lang/Float" | "java/lang/Double" => self.bits(name, args),
            "java/lang/Short" | "java/lang/Character" if name == "reverseBytes" => {
                Ok(self.swap_two_bytes(method, args[0]))
            }
            "jdk/internal/misc/Unsafe" => self.unsafe_method(name, descriptor, args),
            "java/lang/System" if name == "arraycopy" => self.array_copy(args),
            "java/util/Arrays" => self.arrays_method(name, args),
            "java/lang/reflect/Array" if name == "newArray" => self.new_array_by_mirror(args[0], args[1]),
            "java/lang/reflect/Array" if name == "getLength" => self.reflective_length(args[0]),
            "java/lang/StringUTF16" => self.utf16_method(name, args),
            "jdk/internal/util/Preconditions" if name == "checkIndex" => self.index_precondition(args[0], args[1]),
            "java/lang/Class" => self.class_method(name, args),
            class => self.object_method(class, name, args),
        };
        match outcome {
            Ok(result) => {
                self.record(id, true, "it is an intrinsic");
                returns.push(self.edge_with(result));
            }
            Err(Stop::Declined) if self.declined.is_empty() => return Ok(()),
            Err(Stop::Declined) => self.declined.push(self.path()),
            Err(Stop::Ended) => {}
        }
        let declined = std::mem::take(&mut self.declined);
        self.merge_paths(declined)
    }

    /// Continues if `cond` holds, which it nearly always should.
    fn require(&mut self, cond: Cond) -> Step {
        if self.may_speculate(Reason::Intrinsic) {
            self.guard(cond, Reason::Intrinsic)
        } else {
            self.prefer(cond, 1.0 - RARELY)
        }
    }

    /// Continues if `cond` holds, and otherwise calls the real method.
    fn prefer(&mut self, cond: Cond, chance: f32) -> Step {
        let (holds, fails) = self.fork(cond, chance);
        self.declined.extend(fails);
        self.follow(holds)
    }
}
