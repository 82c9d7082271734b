"""Classes and their generic signatures as plain data, read from a VM without initialising any of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._errors import JavaException
from .._vm import VM

OBJECT = "java.lang.Object"

_PUBLIC = 0x1
_PROTECTED = 0x4
_STATIC = 0x8
_FINAL = 0x10
_INTERFACE = 0x200
_ABSTRACT = 0x400
_SYNTHETIC = 0x1000


@dataclass(frozen=True)
class Named:
    """A primitive type or a class, by its binary name."""

    name: str
    arguments: tuple[Type, ...] = ()


@dataclass(frozen=True)
class Variable:
    name: str
    is_of_method: bool


@dataclass(frozen=True)
class Array:
    element: Type


@dataclass(frozen=True)
class Wildcard:
    bound: Type
    """Upper or lower, which is all one to a stub."""


Type = Named | Variable | Array | Wildcard
UNKNOWN = Wildcard(Named(OBJECT))


def substitute(type_: Type, bindings: Mapping[str, Type]) -> Type:
    """Return a type with the bindings in the place of its class's variables."""
    match type_:
        case Named(name, arguments):
            return Named(name, tuple(substitute(argument, bindings) for argument in arguments))
        case Variable(name, is_of_method):
            return type_ if is_of_method else bindings.get(name, UNKNOWN)
        case Array(element):
            return Array(substitute(element, bindings))
        case Wildcard(bound):
            return Wildcard(substitute(bound, bindings))


def classes_in(type_: Type) -> Iterator[str]:
    match type_:
        case Named(name, arguments):
            yield name
            for argument in arguments:
                yield from classes_in(argument)
        case Array(inner) | Wildcard(inner):
            yield from classes_in(inner)


@dataclass(frozen=True)
class Method:
    name: str
    parameters: tuple[Type, ...]
    result: Type
    is_static: bool
    is_variadic: bool
    is_abstract: bool = field(compare=False)
    parameter_names: tuple[str, ...] = field(compare=False)

    def substitute(self, bindings: Mapping[str, Type]) -> Method:
        parameters = tuple(substitute(parameter, bindings) for parameter in self.parameters)
        return replace(self, parameters=parameters, result=substitute(self.result, bindings))

    @property
    def signature(self) -> tuple[str, ...]:
        """What is the same in a method that overrides this one."""
        return self.name, *map(_erased, self.parameters)


def _erased(type_: Type) -> str:
    match type_:
        case Named(name):
            return name
        case Array(element):
            return f"{_erased(element)}[]"
    return OBJECT


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    is_static: bool
    is_final: bool = False


@dataclass
class Class:
    """A class with all its public and protected members, inherited ones too."""

    name: str
    simple_name: str = ""
    outer: str | None = None
    is_visible: bool = False
    """Whether Python can name it."""
    is_interface: bool = False
    is_abstract: bool = False
    variables: tuple[str, ...] = ()
    ancestors: dict[str, Named] = field(default_factory=dict)
    constructors: list[Method] = field(default_factory=list)
    methods: dict[tuple[str, ...], Method] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)
    failure: str | None = None
    """Why some members are missing here. Most often they mention a class that is not on the class path."""

    @property
    def package(self) -> str:
        return self.name.rpartition(".")[0]

    def bindings(self, use: Named) -> dict[str, Type]:
        return dict(zip(self.variables, use.arguments, strict=False))

    def types(self) -> Iterator[Type]:
        """Yield those that its members mention."""
        for method in (*self.constructors, *self.methods.values()):
            yield from (*method.parameters, method.result)
        yield from (field.type for field in self.fields.values())


class Library:
    """The classes of a VM, each read once."""

    def __init__(self, vm: VM) -> None:
        self._mirrors: Any = vm.load_class("java.lang.Class")
        self._loader = vm.load_class("java.lang.ClassLoader").getSystemClassLoader()
        self._kinds = {
            name: vm.load_class(f"java.lang.reflect.{name}")
            for name in ("ParameterizedType", "TypeVariable", "GenericArrayType")
        }
        self._classes: dict[str, Class] = {}

    def __getitem__(self, name: str) -> Class:
        if name not in self._classes:
            self._classes[name] = found = Class(name)
            try:
                self._read(found, self._mirrors.forName(name, False, self._loader))
            except JavaException as error:
                found.failure = str(error)
        return self._classes[name]

    def function_of(self, use: Named) -> Method | None:
        """Return the one abstract method of a functional interface."""
        interface = self[use.name]
        if not interface.is_interface:
            return None
        of_object = self[OBJECT].methods
        abstract = [it for key, it in interface.methods.items() if it.is_abstract and key not in of_object]
        return abstract[0].substitute(interface.bindings(use)) if len(abstract) == 1 else None

    def _read(self, found: Class, mirror: Any) -> None:
        modifiers, outer = mirror.getModifiers(), mirror.getDeclaringClass()
        found.simple_name = mirror.getSimpleName()
        found.outer = None if outer is None else outer.getName()
        found.is_interface = bool(modifiers & _INTERFACE)
        found.is_abstract = bool(modifiers & _ABSTRACT)
        is_public = modifiers & _PUBLIC and (outer is not None or mirror.getEnclosingClass() is None)
        found.is_visible = bool(is_public) and mirror.getModule().isExported(found.package)
        found.variables = tuple(variable.getName() for variable in mirror.getTypeParameters())

        parent = mirror.getGenericSuperclass()
        supertypes = [self._type(it) for it in (parent, *mirror.getGenericInterfaces()) if it is not None]
        if found.is_interface:
            supertypes.append(Named(OBJECT))
        try:
            self._declare(found, mirror)
        finally:
            for supertype in supertypes:
                assert isinstance(supertype, Named)
                self._inherit(found, supertype)

    def _declare(self, found: Class, mirror: Any) -> None:
        for constructor in _accessible(mirror.getDeclaredConstructors()):
            found.constructors.append(self._method(constructor, "__init__", Named("void")))
        for reflected in _accessible(mirror.getDeclaredMethods()):
            method = self._method(reflected, reflected.getName(), self._type(reflected.getGenericReturnType()))
            found.methods[method.signature] = method
        for reflected in _accessible(mirror.getDeclaredFields()):
            name, modifiers = reflected.getName(), reflected.getModifiers()
            type_ = self._type(reflected.getGenericType())
            found.fields[name] = Field(name, type_, bool(modifiers & _STATIC), bool(modifiers & _FINAL))

    def _inherit(self, found: Class, supertype: Named) -> None:
        parent = self[supertype.name]
        bindings = parent.bindings(supertype)
        found.ancestors.setdefault(supertype.name, supertype)
        for name, ancestor in parent.ancestors.items():
            arguments = tuple(substitute(argument, bindings) for argument in ancestor.arguments)
            found.ancestors.setdefault(name, Named(name, arguments))
        for method in parent.methods.values():
            if not (method.is_static and parent.is_interface):
                inherited = method.substitute(bindings)
                found.methods.setdefault(inherited.signature, inherited)
        for name, member in parent.fields.items():
            found.fields.setdefault(name, replace(member, type=substitute(member.type, bindings)))
        found.failure = found.failure or parent.failure

    def _method(self, reflected: Any, name: str, result: Type) -> Method:
        modifiers, parameters = reflected.getModifiers(), reflected.getParameters()[:]
        return Method(
            name=name,
            parameters=tuple(self._type(parameter.getParameterizedType()) for parameter in parameters),
            result=result,
            is_static=bool(modifiers & _STATIC),
            is_variadic=reflected.isVarArgs(),
            is_abstract=bool(modifiers & _ABSTRACT),
            parameter_names=tuple(parameter.getName() for parameter in parameters),
        )

    def _type(self, reflected: Any) -> Type:
        if isinstance(reflected, self._mirrors):
            element = reflected.getComponentType()
            return Named(reflected.getName()) if element is None else Array(self._type(element))
        if isinstance(reflected, self._kinds["ParameterizedType"]):
            return Named(reflected.getRawType().getName(), tuple(map(self._type, reflected.getActualTypeArguments())))
        if isinstance(reflected, self._kinds["TypeVariable"]):
            return Variable(reflected.getName(), not isinstance(reflected.getGenericDeclaration(), self._mirrors))
        if isinstance(reflected, self._kinds["GenericArrayType"]):
            return Array(self._type(reflected.getGenericComponentType()))
        return Wildcard(self._type([*reflected.getLowerBounds(), *reflected.getUpperBounds()][0]))


def _accessible(members: Any) -> Iterator[Any]:
    """A subclass in Python uses the protected ones."""
    return (it for it in members if it.getModifiers() & (_PUBLIC | _PROTECTED) and not it.getModifiers() & _SYNTHETIC)
