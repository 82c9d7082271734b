//! The variables of a method that a debugger can show, and the registers that hold them.

use bytecode::{Reg, Variable};

use crate::metadata::Method;

/// Those that its class file lists, or else its parameters under made-up names.
pub fn of(method: &Method) -> Vec<Variable> {
    let declared = method.declaration();
    let listed = declared.map(|(class, index)| class.body.variables(class, index)).unwrap_or_default();
    if listed.is_empty() { parameters(method) } else { listed }
}

/// Parameters arrive in the first registers.
pub fn is_parameter(method: &Method, variable: &Variable) -> bool {
    usize::from(variable.register) < method.parameters.len() && variable.scope.start == 0
}

fn parameters(method: &Method) -> Vec<Variable> {
    let receiver = (!method.is_static()).then(|| ("this".to_owned(), method.holder.descriptor()));
    let declared = bytecode::parameters(&method.descriptor).enumerate();
    let declared = declared.map(|(index, descriptor)| (format!("arg{index}"), descriptor.to_owned()));
    let variable = |((name, descriptor), register): ((String, String), Reg)| Variable {
        name: name.into(),
        descriptor: descriptor.into(),
        register,
        // Without a table, there is no telling what a register stands for once it has been assigned.
        scope: if is_assigned(method, register) { 0..0 } else { 0..u32::MAX },
    };
    receiver.into_iter().chain(declared).zip(0..).map(variable).collect()
}

fn is_assigned(method: &Method, register: Reg) -> bool {
    method.code().is_none_or(|code| {
        let results = code.ops.iter().filter_map(|op| op.definition()).map(|(_, result)| result);
        results.chain(code.handlers.iter().filter_map(|handler| handler.exception)).any(|other| other == register)
    })
}
