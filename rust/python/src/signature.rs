//! Reads generic signatures (JVMS 4.7.9.1), which class files and DEX files both have.
//!
//! Nothing verifies them, and obfuscators leave stale ones. So a malformed signature counts as none,
//! and a class that is missing as `Object`.

use bytecode::{Declaration, Name, Type};
use vm::{ClassRef, FieldRef, JResult, MethodRef, Running, Thrown, class};

use crate::generic::Generic;

const DEEPEST_NESTING: usize = 32;

/// What a method declares. It may lack parameters that the compiler added.
pub struct Signature {
    parameters: Vec<Generic>,
    pub result: Generic,
}

enum Stop {
    Malformed,
    Thrown(Thrown),
}

impl From<Thrown> for Stop {
    fn from(thrown: Thrown) -> Stop {
        Stop::Thrown(thrown)
    }
}

struct Reader<'a> {
    t: &'a Running,
    holder: ClassRef,
    rest: &'a str,
    /// The type parameters of the method, each with its bound. Any other variable is a class's.
    bounds: Vec<(&'a str, Generic)>,
    depth: usize,
}

/// Reads the signature of a declaration in `holder`, if it has one.
fn read<T>(
    t: &Running,
    holder: ClassRef,
    declaration: Declaration,
    parse: impl FnOnce(&mut Reader) -> Result<T, Stop>,
) -> JResult<Option<T>> {
    let text = holder.definition().and_then(|definition| definition.body.metadata(declaration).signature);
    let Some(text) = text else { return Ok(None) };
    match t.scope(|t| parse(&mut Reader { t, holder, rest: &text, bounds: Vec::new(), depth: 0 })) {
        Ok(parsed) => Ok(Some(parsed)),
        Err(Stop::Malformed) => Ok(None),
        Err(Stop::Thrown(thrown)) => Err(thrown),
    }
}

impl<'a> Reader<'a> {
    fn object(&self) -> ClassRef {
        self.t.known().object
    }

    fn take(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).inspect(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), Stop> {
        if self.take(mark) { Ok(()) } else { Err(Stop::Malformed) }
    }

    fn name(&mut self) -> Result<&'a str, Stop> {
        let end = self.rest.find([':', ';', '<', '.']).filter(|&end| end > 0).ok_or(Stop::Malformed)?;
        let (name, rest) = self.rest.split_at(end);
        self.rest = rest;
        Ok(name)
    }

    fn types_until(&mut self, end: char) -> Result<Vec<Generic>, Stop> {
        let mut types = Vec::new();
        while !self.take(end) {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    /// `<T:Bound;U::Interface;>`, if that is next.
    fn type_parameters(&mut self) -> Result<(), Stop> {
        if !self.take('<') {
            return Ok(());
        }
        while !self.take('>') {
            let name = self.name()?;
            let index = self.bounds.len();
            // A bound may name its own variable.
            self.bounds.push((name, self.object().into()));
            self.expect(':')?;
            self.take(':');
            self.bounds[index].1 = self.ty()?.or_else(self.object());
            while self.take(':') {
                self.ty()?;
            }
        }
        Ok(())
    }

    fn ty(&mut self) -> Result<Generic, Stop> {
        if self.depth == DEEPEST_NESTING {
            return Err(Stop::Malformed);
        }
        let (mark, rest) = self.rest.split_at_checked(1).ok_or(Stop::Malformed)?;
        self.rest = rest;
        self.depth += 1;
        let known = self.t.known();
        let ty = match mark {
            "L" => self.class()?,
            "T" => self.variable()?,
            "[" => self.array()?,
            "*" => known.object.into(),
            "+" => self.ty()?,
            "-" => self.ty()?.or_else(known.object),
            "V" => known.void.into(),
            _ => known.class_of(Type::of(mark).ok_or(Stop::Malformed)?).into(),
        };
        self.depth -= 1;
        Ok(ty)
    }

    fn variable(&mut self) -> Result<Generic, Stop> {
        let name = self.name()?;
        self.expect(';')?;
        let bound = self.bounds.iter().find(|(own, _)| *own == name);
        Ok(bound.map_or_else(|| Generic::variable(name, self.object()), |(_, bound)| bound.clone()))
    }

    fn array(&mut self) -> Result<Generic, Stop> {
        let element = self.ty()?;
        if element.class.ty().is_none() {
            return Err(Stop::Malformed);
        }
        let class = class::array_of(self.t, element.fallback().unwrap_or(element.class))?;
        Ok(if element == element.class.into() { class.into() } else { Generic::new(class, vec![element]) })
    }

    /// `a/Outer<A>.Inner<B>;`, of which the last arguments count.
    fn class(&mut self) -> Result<Generic, Stop> {
        let mut name = String::new();
        let arguments = loop {
            name += self.name()?;
            let arguments = if self.take('<') { self.types_until('>')? } else { Vec::new() };
            if !self.take('.') {
                break arguments;
            }
            name.push('$');
        };
        self.expect(';')?;
        if name.starts_with('[') || arguments.iter().any(|argument| argument.class.is_primitive()) {
            return Err(Stop::Malformed);
        }
        match class::load_named(self.t, self.holder, &name) {
            Ok(class) => Ok(Generic::new(class, arguments)),
            Err(_) => Ok(self.t.catch_only("java/lang/LinkageError").map(|_| self.object().into())?),
        }
    }
}

/// A class with its own variables as arguments, and its direct supertypes in terms of those.
fn declaration(t: &Running, class: ClassRef) -> JResult<(Generic, Vec<Generic>)> {
    let declared = read(t, class, Declaration::Class, |reader| {
        reader.type_parameters()?;
        let names = Vec::from_iter(reader.bounds.drain(..).map(|(name, _)| Name::from(name)));
        let mut supertypes = Vec::new();
        while !reader.rest.is_empty() {
            supertypes.push(reader.ty()?);
        }
        Ok((names, supertypes))
    })?;
    let (names, declared) = declared.unwrap_or_default();
    let variables = names.iter().map(|name| Generic::variable(name, t.known().object));
    let supertypes = class.superclass.iter().chain(&class.interfaces).map(|&parent| {
        declared.iter().find(|declared| declared.class == parent).cloned().unwrap_or_else(|| parent.into())
    });
    Ok((Generic::new(class, variables.collect()), supertypes.collect()))
}

/// A supertype of a class, in terms of the class's variables: `HashMap` as `Map` is `Map<K, V>`.
pub fn view_as(t: &Running, class: ClassRef, supertype: ClassRef) -> JResult<Generic> {
    let (mut view, mut parents) = declaration(t, class)?;
    while view.class != supertype {
        let Some(parent) = parents.iter().find(|parent| parent.class.is_subtype_of(&supertype)) else {
            return Ok(supertype.into());
        };
        view = parent.clone();
        let (pattern, grandparents) = declaration(t, view.class)?;
        parents = grandparents.iter().map(|grandparent| grandparent.bind(&pattern, &view)).collect();
    }
    Ok(view)
}

/// The type of a field, in terms of the variables of the class that declares it.
pub fn of_field(t: &Running, field: FieldRef) -> JResult<Option<Generic>> {
    field.index.map_or(Ok(None), |index| read(t, field.holder, Declaration::Field(index), |reader| reader.ty()))
}

impl Signature {
    /// In terms of the variables of `owner`, which declares the method or inherits it.
    pub fn of(t: &Running, method: MethodRef, owner: ClassRef) -> JResult<Option<Signature>> {
        let Some(index) = method.index() else { return Ok(None) };
        let signature = read(t, method.holder, Declaration::Method(index), |reader| {
            reader.type_parameters()?;
            reader.expect('(')?;
            Ok(Signature { parameters: reader.types_until(')')?, result: reader.ty()? })
        })?;
        match signature {
            Some(signature) if owner != method.holder && signature.has_variables() => {
                let pattern = view_as(t, method.holder, method.holder)?;
                Ok(Some(signature.bind(&pattern, &view_as(t, owner, method.holder)?)))
            }
            _ => Ok(signature),
        }
    }

    pub fn has_variables(&self) -> bool {
        self.result.has_variables() || self.parameters.iter().any(Generic::has_variables)
    }

    /// See [`Generic::bind`].
    pub fn bind(&self, pattern: &Generic, actual: &Generic) -> Signature {
        let parameters = self.parameters.iter().map(|parameter| parameter.bind(pattern, actual)).collect();
        Signature { parameters, result: self.result.bind(pattern, actual) }
    }

    pub fn declared_parameters(&self) -> &[Generic] {
        &self.parameters
    }

    /// The type of each of the descriptor's parameters.
    pub fn parameters(&self, erased: &[ClassRef]) -> Vec<Generic> {
        let mut types = Vec::from_iter(erased.iter().map(|&class| Generic::from(class)));
        let Some(added) = erased.len().checked_sub(self.parameters.len()) else { return types };
        // An outer instance comes before the declared parameters, and captured variables after them.
        let lines_up = |&start: &usize| {
            self.parameters.iter().zip(&erased[start..]).all(|(own, &class)| own.class == class || own.has_variables())
        };
        let start = (0..=added).rev().find(lines_up).unwrap_or(added);
        for (ty, declared) in types[start..].iter_mut().zip(&self.parameters) {
            *ty = declared.within(ty.class);
        }
        types
    }
}

/// The type of each of a method's declared parameters, and its signature if it has one.
pub fn declared_types(t: &Running, method: MethodRef, owner: ClassRef) -> JResult<(Vec<Generic>, Option<Signature>)> {
    let loader = method.holder.loader;
    let erased = bytecode::parameters(&method.descriptor).map(|parameter| class::load_type(t, loader, parameter));
    let erased = erased.collect::<JResult<Vec<_>>>()?;
    Ok(match Signature::of(t, method, owner)? {
        Some(signature) => (signature.parameters(&erased), Some(signature)),
        None => (erased.into_iter().map(Generic::from).collect(), None),
    })
}
