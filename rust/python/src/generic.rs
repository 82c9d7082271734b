//! Types with their type arguments, which say what the elements of a Python collection become.

use std::sync::Arc;

use bytecode::{Name, Type};
use vm::{Class, ClassRef, Running};

/// Like a [`ClassRef`], it does not keep its classes loaded. See [`Generic::lasting`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Generic {
    pub class: ClassRef,
    /// `None` for a plain class, which is most.
    details: Option<Arc<Details>>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Details {
    /// For an array, the type of its elements.
    arguments: Vec<Generic>,
    /// The class's type variable that this stands for.
    variable: Option<Name>,
    /// Where the type is only a preference, as for `? super Long`: the class for a value that does not fit it.
    fallback: Option<ClassRef>,
}

impl From<ClassRef> for Generic {
    #[inline]
    fn from(class: ClassRef) -> Generic {
        Generic { class, details: None }
    }
}

impl Generic {
    fn detailed(class: ClassRef, details: Details) -> Generic {
        Generic { class, details: (details != Details::default()).then(|| Arc::new(details)) }
    }

    pub fn new(class: ClassRef, arguments: Vec<Generic>) -> Generic {
        Generic::detailed(class, Details { arguments, ..Details::default() })
    }

    pub fn variable(name: &str, erasure: ClassRef) -> Generic {
        Generic::detailed(erasure, Details { variable: Some(name.into()), ..Details::default() })
    }

    pub fn arguments(&self) -> &[Generic] {
        self.details.as_ref().map_or(&[], |details| &details.arguments)
    }

    fn variable_name(&self) -> Option<&Name> {
        self.details.as_ref()?.variable.as_ref()
    }

    #[inline]
    pub fn fallback(&self) -> Option<ClassRef> {
        self.details.as_ref()?.fallback
    }

    /// A type argument, or `Object` if the type is raw.
    pub fn argument(&self, t: &Running, index: usize) -> Generic {
        self.arguments().get(index).cloned().unwrap_or_else(|| t.known().object.into())
    }

    /// For an array, the type of its elements.
    pub fn element(&self) -> Option<Generic> {
        let class = self.class.element()?;
        Some(self.arguments().first().map_or_else(|| class.into(), |element| element.within(class)))
    }

    /// This type as a preference, for a place that takes any `erasure`.
    pub fn or_else(&self, erasure: ClassRef) -> Generic {
        let Generic { class, details } = self.within(erasure);
        let details = details.as_deref().cloned().unwrap_or_default();
        let says_more = class != erasure || !details.arguments.is_empty();
        Generic::detailed(class, Details { fallback: says_more.then_some(erasure), ..details })
    }

    /// This type, as far as its values are instances of `erasure`. Nothing verifies a signature, so it can be wrong.
    pub fn within(&self, erasure: ClassRef) -> Generic {
        if erasure.is_primitive() || self.class.is_primitive() {
            return erasure.into();
        }
        if !self.class.is_subtype_of(&erasure) {
            return self.variable_name().map_or_else(|| erasure.into(), |name| Generic::variable(name, erasure));
        }
        match &self.details {
            Some(details) if details.fallback.is_some_and(|fallback| !fallback.is_subtype_of(&erasure)) => {
                Generic::detailed(self.class, Details { fallback: Some(erasure), ..Details::clone(details) })
            }
            _ => self.clone(),
        }
    }

    fn with_arguments(&self, change: impl FnMut(&Generic) -> Generic) -> Generic {
        let arguments = self.arguments().iter().map(change).collect();
        Generic::detailed(self.class, Details { arguments, variable: None, fallback: self.fallback() })
    }

    /// Replaces each variable by what `actual` has where `pattern` has the variable.
    pub fn bind(&self, pattern: &Generic, actual: &Generic) -> Generic {
        let Some(name) = self.variable_name() else {
            return self.with_arguments(|argument| argument.bind(pattern, actual));
        };
        pattern.find(name, actual).map_or_else(|| self.class.into(), |found| found.or_else(self.class))
    }

    fn find<'g>(&self, name: &str, actual: &'g Generic) -> Option<&'g Generic> {
        match self.variable_name() {
            Some(own) => (**own == *name).then_some(actual),
            None if self.class != actual.class => None,
            None => self.arguments().iter().zip(actual.arguments()).find_map(|(own, its)| own.find(name, its)),
        }
    }

    pub fn has_variables(&self) -> bool {
        self.variable_name().is_some() || self.arguments().iter().any(Generic::has_variables)
    }

    /// Without variables, and without arguments that could be unloaded, so that it is valid while its class is.
    pub fn lasting(&self, t: &Running) -> Generic {
        let object = t.known().object;
        let lasting = self.with_arguments(|argument| {
            let can_unload = argument.class.is_unloadable() || argument.fallback().is_some_and(|it| it.is_unloadable());
            if can_unload { object.into() } else { argument.lasting(t) }
        });
        let is_raw = lasting.arguments().iter().all(|argument| argument.class == object);
        if is_raw { self.class.into() } else { lasting }
    }

    /// Whether a type argument is one that a Python value can become, but does not become by itself.
    fn has_telling_argument(&self) -> bool {
        self.arguments().iter().any(|argument| {
            let is_box = unboxed_type(&argument.class).is_some_and(|ty| ty != Type::Boolean);
            let is_number = &*argument.class.name == "java/math/BigInteger";
            is_box || is_number || argument.class.is_array() || argument.has_telling_argument()
        })
    }

    /// What a proxy of this declared type should remember, so that what Python adds to it is of the right class.
    pub fn worth_remembering(&self, t: &Running) -> Option<Generic> {
        (self.has_telling_argument() && !self.class.is_array()).then(|| self.lasting(t))
    }

    /// `java.util.List<java.lang.Long>`.
    pub fn source_name(&self) -> String {
        let name = bytecode::source_name(&self.class.descriptor());
        match self.arguments() {
            [] => name,
            [element] if self.class.is_array() => format!("{}[]", element.source_name()),
            arguments => format!("{name}<{}>", Vec::from_iter(arguments.iter().map(Generic::source_name)).join(", ")),
        }
    }
}

/// The primitive type of which `class` is the box.
pub fn unboxed_type(class: &Class) -> Option<Type> {
    Type::PRIMITIVES.into_iter().find(|ty| *class.name == *ty.wrapper())
}
