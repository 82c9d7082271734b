//! One method that Python can call: the types that it takes, how arguments match them, and the call.

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytecode::{Access, Hints, Type};
use smallvec::SmallVec;
use vm::{
    ClassRef, FromJava, IntoJava, JResult, Lock, MethodRef, Obj, Running, Value, call, class, host, instance,
    intercept, library,
};

use crate::argument::{Argument, Copies, convert};
use crate::bridge::{Bridge, Part, Slot};
use crate::failure::Outcome;
use crate::generic::Generic;
use crate::guest::Guest;
use crate::in_place;
use crate::item::Item;
use crate::keys::Lookup;
use crate::peer_classes::{beneath, is_subclass};
use crate::reference::Reference;
use crate::signature::{declared_types, view_as};

/// A call that takes longer than this is worth the cost of letting go of the GIL.
const LONG_CALL: Duration = Duration::from_micros(100);

pub type Values<'t> = SmallVec<[Value<'t>; 6]>;

/// How Python comes to call a method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// By `vm.method`, which dispatches just as Java does.
    Name,
    /// As the attribute of a proxy class. Python's own lookup finds a subclass's override first, so whoever gets here
    /// with an instance of one, as `super()` does, means the inherited method.
    Attribute,
    /// Like `Attribute`, but a constructor initialises the instance of a subclass, which is its receiver.
    Inheritance,
}

pub struct Candidate {
    pub method: MethodRef,
    /// The class that it is called on, which declares it or inherits it.
    owner: ClassRef,
    route: Route,
    /// Whether it is a constructor that gives a new object.
    allocates: bool,
    types: OnceLock<Box<Types>>,
    /// Whether its last call was long, so that the next one lets go of the GIL from the start.
    is_long: AtomicBool,
}

/// In terms of the owner's type variables.
pub struct Types {
    /// The receiver included, if there is one.
    pub parameters: Box<[Generic]>,
    /// What a proxy of the result remembers.
    remembered: Option<Generic>,
    /// The result's type, if any type has variables that a receiver can fill in.
    open_result: Option<Generic>,
    /// The owner as each of the supertypes that its proxies have remembered.
    views: Lock<Vec<Generic>>,
    lookup: Option<Lookup>,
}

/// A candidate that takes the number of arguments.
#[derive(Clone, Copy)]
pub struct Match<'c> {
    pub candidate: &'c Candidate,
    pub types: &'c Types,
    /// Whether the last arguments are gathered into an array.
    pub gathers: bool,
}

/// The types of one call, where the receiver has a say in them.
struct Adapted {
    parameters: SmallVec<[Generic; 4]>,
    remembered: Option<Generic>,
}

impl Candidate {
    pub fn new(method: MethodRef, owner: ClassRef, route: Route) -> Candidate {
        let allocates = route != Route::Inheritance && method.is_constructor();
        Candidate { method, owner, route, allocates, types: OnceLock::new(), is_long: AtomicBool::new(false) }
    }

    pub fn has_receiver(&self) -> bool {
        !self.method.is_static() && !self.allocates
    }

    /// What runs for a receiver of this class.
    #[inline]
    fn select(&self, receiver: ClassRef) -> MethodRef {
        let selected = receiver.select(&self.method).unwrap_or(self.method);
        let is_passed_over = selected.is_native() && self.route != Route::Name && is_subclass(selected.holder);
        if is_passed_over { beneath(receiver, self.method) } else { selected }
    }

    /// Runs the method that the receiver selects.
    #[inline(always)]
    fn dispatch<'t, R: FromJava<'t>>(&self, t: &'t Running, values: &[Value]) -> JResult<R> {
        let mut method = self.method;
        if self.has_receiver() {
            let receiver = values[0].get::<Option<Obj>>().ok_or_else(|| t.throw_null_pointer())?;
            method = self.select(receiver.class());
        }
        if method.hints.contains(Hints::CALLER_SENSITIVE) {
            call_from_class_path(t, method, values)
        } else {
            call::method(t, method, values)
        }
    }

    /// Makes a call, without the GIL from its start if the last one was long.
    #[inline(always)]
    fn watching_length<R>(&self, t: &Running, call: impl FnOnce() -> R) -> R {
        let guest = Guest::of(t).expect("a call from Python has a guest");
        let start = self.is_long.load(Ordering::Relaxed).then(|| {
            guest.release_gil();
            Instant::now()
        });
        let result = call();
        if !guest.holds_gil() || start.is_some() {
            self.is_long.store(start.is_none_or(|start| start.elapsed() > LONG_CALL), Ordering::Relaxed);
        }
        result
    }

    /// Calls a method whose match [is plain](Match::is_plain), with values of its parameters' types.
    #[inline(always)]
    pub fn call_plainly<'t, R: FromJava<'t>>(&self, t: &'t Running, values: &[Value]) -> JResult<R> {
        self.watching_length(t, || {
            if self.method.is_static() {
                class::initialize(t, self.method.holder)?;
            }
            self.dispatch(t, values)
        })
    }

    /// How many arguments it takes. A receiver is the first.
    pub fn arity(&self) -> RangeInclusive<usize> {
        let count = self.method.parameters.len() - usize::from(self.allocates);
        if self.method.access.contains(Access::VARARGS) { count.saturating_sub(1)..=usize::MAX } else { count..=count }
    }

    #[cold]
    pub fn load_types(&self, t: &Running) -> JResult<Box<Types>> {
        let (declared, signature) = declared_types(t, self.method, self.owner)?;
        let receiver = self.has_receiver().then(|| self.method.holder.into());
        Ok(Box::new(Types {
            parameters: receiver.into_iter().chain(declared).collect(),
            remembered: signature.as_ref().and_then(|signature| signature.result.worth_remembering(t)),
            open_result: signature.filter(|it| self.has_receiver() && it.has_variables()).map(|it| it.result),
            views: Lock::default(),
            lookup: Lookup::of(t, self.owner, self.method)?,
        }))
    }

    /// An overload for an optional library that is absent must not hide the others.
    #[inline]
    pub fn types(&self, t: &Running) -> JResult<Option<&Types>> {
        if let Some(types) = self.types.get() {
            return Ok(Some(types));
        }
        match self.load_types(t) {
            Ok(loaded) => Ok(Some(self.types.get_or_init(|| loaded))),
            Err(_) => t.catch_only("java/lang/NoClassDefFoundError").map(|_| None),
        }
    }

    /// The match of a candidate that has been chosen before, with one argument to each parameter.
    #[inline]
    pub fn again(&self) -> Option<Match<'_>> {
        self.types.get().map(|types| Match { candidate: self, types, gathers: false })
    }

    /// The match, if the number of arguments is right. A receiver is the first argument.
    #[inline]
    pub fn arrange(&self, t: &Running, count: usize, gathers: bool) -> JResult<Option<Match<'_>>> {
        let arity = self.method.parameters.len() - usize::from(self.allocates);
        let is_variadic = self.method.access.contains(Access::VARARGS);
        let takes_count = if gathers { is_variadic && count + 1 >= arity } else { count == arity };
        if !takes_count {
            return Ok(None);
        }
        let can_gather = |types: &&Types| !gathers || types.parameters.last().is_some_and(|last| last.class.is_array());
        Ok(self.types(t)?.filter(can_gather).map(|types| Match { candidate: self, types, gathers }))
    }

    /// The types of the declared parameters, once a call has needed them.
    pub fn known_parameters(&self) -> Option<&[Generic]> {
        self.types.get().map(|types| &types.parameters[self.has_receiver().into()..])
    }
}

/// The type that the argument at `index` must fit.
#[inline]
fn parameter(parameters: &[Generic], gathers: bool, index: usize) -> Generic {
    match parameters {
        [fixed @ .., last] if gathers && index >= fixed.len() => last.element().expect("an array gathers"),
        _ => parameters[index].clone(),
    }
}

impl Match<'_> {
    #[inline]
    pub fn parameter(&self, index: usize) -> Generic {
        parameter(&self.types.parameters, self.gathers, index)
    }

    /// Calls the method as Java would. A constructor gives its new object.
    pub fn call<'a>(&self, t: &Running, arguments: &'a [Argument], copies: &mut Copies<'a>) -> Outcome<Item> {
        let mut result = Item::Null;
        self.call_into(t, arguments, copies, &mut result).map(|()| result)
    }

    /// Like [`Match::call`], but replaces an `Item::Null`. An item is large, and each layer that returned it would copy it.
    #[inline(always)]
    pub fn call_into<'a>(
        &self,
        t: &Running,
        arguments: &'a [Argument],
        copies: &mut Copies<'a>,
        result: &mut Item,
    ) -> Outcome<()> {
        let types = self.types;
        if types.lookup.is_some() || types.open_result.is_some() {
            *result = self.call_adapted(t, arguments, copies)?;
            return Ok(());
        }
        match (self.call_with(t, &types.parameters, arguments, copies)?, self.candidate.method.result) {
            (Value::Void, _) => {}
            (Value::Int(number), Some(Type::Int)) => *result = Item::Int(Type::Int, number.into()),
            (Value::Long(number), _) => *result = Item::Int(Type::Long, number),
            (Value::Double(number), _) => *result = Item::Float(Type::Double, number),
            (value, _) => *result = self.item(t, value, types.remembered.as_ref()),
        }
        Ok(())
    }

    #[inline(always)]
    fn item(&self, t: &Running, result: Value, remembered: Option<&Generic>) -> Item {
        match (self.candidate.method.result, result) {
            (None, Value::Ref(Some(constructed))) => Item::object(constructed),
            (ty, _) => Item::declared(t, ty, result, remembered),
        }
    }

    #[inline(never)]
    fn call_adapted<'a>(&self, t: &Running, arguments: &'a [Argument], copies: &mut Copies<'a>) -> Outcome<Item> {
        let adapted = match arguments.first() {
            Some(Argument::Object(receiver)) => self.adapt(t, receiver.get().reference(), arguments)?,
            _ => None,
        };
        let (parameters, remembered) = match &adapted {
            Some(adapted) => (&*adapted.parameters, &adapted.remembered),
            None => (&*self.types.parameters, &self.types.remembered),
        };
        let result = self.call_with(t, parameters, arguments, copies)?;
        Ok(self.item(t, result, remembered.as_ref()))
    }

    /// Fills in the type arguments that the receiver's proxy remembers, and the types of the keys that it holds.
    fn adapt(&self, t: &Running, receiver: &Reference, arguments: &[Argument]) -> Outcome<Option<Adapted>> {
        let types = self.types;
        let method = self.candidate.method;
        let mut adapted = None;
        if let Some((actual, result)) = receiver.declared.as_ref().zip(types.open_result.as_ref()) {
            let pattern = self.owner_as(t, actual.class)?;
            let parameters = types.parameters.iter().map(|it| it.bind(&pattern, actual)).collect::<SmallVec<_>>();
            for (index, argument) in arguments.iter().enumerate().skip(1) {
                let place = || format!("argument {index} of {}.{}", method.holder.java_name(), method.name);
                argument.check(t, &parameter(&parameters, self.gathers, index), place)?;
            }
            adapted = Some(Adapted { parameters, remembered: result.bind(&pattern, actual).worth_remembering(t) });
        }
        let Some(lookup) = types.lookup.as_ref().filter(|_| !self.gathers) else { return Ok(adapted) };
        for index in (0..arguments.len()).filter(|&index| lookup.is_key(index)) {
            let declared = adapted.as_ref().map_or(&types.parameters[index], |adapted| &adapted.parameters[index]);
            if let Some(target) = lookup.target(t, receiver, &arguments[index], declared)? {
                let unchanged = || Adapted {
                    parameters: types.parameters.iter().cloned().collect(),
                    remembered: types.remembered.clone(),
                };
                adapted.get_or_insert_with(unchanged).parameters[index] = target;
            }
        }
        Ok(adapted)
    }

    fn owner_as(&self, t: &Running, supertype: ClassRef) -> JResult<Generic> {
        let owner = self.candidate.owner;
        let views = &self.types.views;
        if let Some(known) = views.lock().iter().find(|view| view.class == supertype) {
            return Ok(known.clone());
        }
        // Only a supertype stays loaded for as long as the owner does.
        if !owner.is_subtype_of(&supertype) {
            return Ok(supertype.into());
        }
        let view = view_as(t, owner, supertype)?;
        views.lock().push(view.clone());
        Ok(view)
    }

    /// Whether a call needs nothing but its arguments' values, so that [`Candidate::call_plainly`] can make it.
    pub fn is_plain(&self) -> bool {
        let depends_on_receiver = self.types.lookup.is_some() || self.types.open_result.is_some();
        !depends_on_receiver && !self.gathers && !self.candidate.allocates
    }

    #[inline(always)]
    fn call_with<'a, 't>(
        &self,
        t: &'t Running,
        parameters: &[Generic],
        arguments: &'a [Argument],
        copies: &mut Copies<'a>,
    ) -> JResult<Value<'t>> {
        self.candidate.watching_length(t, || self.invoke(t, parameters, arguments, copies))
    }

    #[inline(always)]
    fn invoke<'a, 't>(
        &self,
        t: &'t Running,
        parameters: &[Generic],
        arguments: &'a [Argument],
        copies: &mut Copies<'a>,
    ) -> JResult<Value<'t>> {
        let method = self.candidate.method;
        let mut values = Values::new();
        let is_constructor = self.candidate.allocates;
        if is_constructor {
            values.push(instance::new(t, method.holder)?.into());
        } else if method.is_static() {
            class::initialize(t, method.holder)?;
        }
        let (fixed, rest) = arguments.split_at(parameters.len() - usize::from(self.gathers));
        for (argument, parameter) in fixed.iter().zip(parameters) {
            // The commonest cases go straight to their places.
            match (argument, parameter.class.ty()) {
                (&Argument::Int(number), Some(Type::Int)) => in_place::push(&mut values, || Value::Int(number as i32)),
                (&Argument::Float(number), Some(Type::Double)) => in_place::push(&mut values, || Value::Double(number)),
                (Argument::Object(object), Some(Type::Ref)) => {
                    in_place::push(&mut values, || object.get().reference().get(t).into())
                }
                _ => values.push(argument.convert(t, parameter, copies)?),
            }
        }
        if self.gathers {
            values.push(convert::array(t, &parameters[fixed.len()], rest, copies)?.into());
        }
        let result = self.candidate.dispatch(t, &values);
        copies.read(t);
        if is_constructor { result.map(|_| values[0]) } else { result }
    }
}

/// What caller-sensitive methods find beneath them when Python calls.
#[derive(Default)]
struct Caller(OnceLock<MethodRef>);

impl Part for Caller {
    const SLOT: Slot = Slot::Caller;
}

/// Calls a method that acts on behalf of its caller, which it finds to be a class on the class path.
#[cold]
fn call_from_class_path<'t, R: FromJava<'t>>(t: &'t Running, method: MethodRef, arguments: &[Value]) -> JResult<R> {
    let known = &Bridge::of(t).part::<Caller>().0;
    let caller = match known.get() {
        Some(&caller) => caller,
        None => {
            let defined = host::define_caller(t, "tierup/Python", library::system_loader(t)?)?;
            *known.get_or_init(|| defined)
        }
    };
    let result = intercept::call_from(t, caller, method, arguments)?;
    // SAFETY: the value is current, and this is its kind.
    unsafe { R::from_java(t, result.kind(), result.into_bits()) }
}
