//! A method as Java's source declares it, for errors and for `help()`. All of this is for a Java phase.

use bytecode::{Access, Declaration, Metadata, Name};
use vm::{JResult, MethodRef, Running};

use crate::candidate::Candidate;

/// `static int max(int, int)`. It has the parameters' type arguments once a call has needed them.
pub fn brief(candidate: &Candidate) -> String {
    with_names(candidate, &[])
}

/// `int read(byte[] buffer) throws java.io.IOException`, with the names if the class has them.
pub fn full(t: &Running, candidate: &Candidate) -> JResult<String> {
    candidate.types(t)?;
    let text = with_names(candidate, &parameter_names(candidate.method).unwrap_or_default());
    let thrown = Vec::from_iter(metadata(candidate.method).exceptions.iter().map(|name| name.replace('/', ".")));
    Ok(if thrown.is_empty() { text } else { format!("{text} throws {}", thrown.join(", ")) })
}

/// The names of all parameters but the receiver, if the compiler has recorded them.
pub fn parameter_names(method: MethodRef) -> Option<Vec<Name>> {
    let count = bytecode::parameters(&method.descriptor).count();
    if let Some(recorded) = metadata(method).parameters.filter(|recorded| recorded.len() == count) {
        return recorded.into_iter().map(|(name, _)| name).collect();
    }
    let class = method.holder.definition()?;
    let variables = class.body.variables(class, method.index()?);
    // The arguments have the first registers.
    let name = |register: usize| {
        let found = variables.iter().find(|it| it.scope.start == 0 && usize::from(it.register) == register);
        found.map(|variable| variable.name.clone())
    };
    (method.parameters.len() - count..method.parameters.len()).map(name).collect()
}

fn metadata(method: MethodRef) -> Metadata {
    let declared = method.holder.definition().zip(method.index());
    declared.map(|(class, index)| class.body.metadata(Declaration::Method(index))).unwrap_or_default()
}

fn with_names(candidate: &Candidate, names: &[Name]) -> String {
    let method = candidate.method;
    let count = bytecode::parameters(&method.descriptor).count();
    let parameter = |(index, descriptor): (usize, &str)| {
        let mut text = match candidate.known_parameters().map(|declared| &declared[index]) {
            Some(ty) if ty.fallback().is_none() && !ty.has_variables() => ty.source_name(),
            _ => bytecode::source_name(descriptor),
        };
        if index + 1 == count && method.access.contains(Access::VARARGS) && text.ends_with("[]") {
            text.replace_range(text.len() - 2.., "...");
        }
        match names.get(index) {
            Some(name) => format!("{text} {name}"),
            None => text,
        }
    };
    let parameters = Vec::from_iter(bytecode::parameters(&method.descriptor).enumerate().map(parameter)).join(", ");
    if method.is_constructor() {
        return format!("{}({parameters})", method.holder.java_name());
    }
    let result = bytecode::source_name(bytecode::result(&method.descriptor));
    format!("{}{result} {}({parameters})", if method.is_static() { "static " } else { "" }, method.name)
}
