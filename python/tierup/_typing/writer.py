"""Writes the stub of one package."""

from __future__ import annotations

import keyword
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from textwrap import indent

from .annotations import Annotations, alias, is_identifier
from .model import OBJECT, Array, Class, Library, Method, Named, Type, Variable

MARK = "# Written by `tierup stubs`."

# What `_protocols` gives the proxies. `{0}` and `{1}` are the class's type variables.
_ITERATION = "__iter__(self) -> {Iterator}[{0}]"
_LENGTH = "__len__(self) -> {int}"
_CONTAINS = "__contains__(self, value: {object}, /) -> {bool}"
_PROTOCOLS = {
    "java.lang.AutoCloseable": ["__enter__(self) -> {Self}", "__exit__(self, *error: {object}) -> None"],
    "java.lang.CharSequence": [_LENGTH],
    "java.lang.Comparable": [f"__{it}__(self, other: {{Any}}, /) -> {{bool}}" for it in ("lt", "le", "gt", "ge")],
    "java.lang.Iterable": [_ITERATION],
    "java.lang.Number": ["__int__(self) -> {int}", "__float__(self) -> {float}"],
    "java.util.Collection": [_LENGTH, _CONTAINS],
    "java.util.Enumeration": [_ITERATION, "__next__(self) -> {0}"],
    "java.util.Iterator": [_ITERATION, "__next__(self) -> {0}"],
    "java.util.List": [
        "__getitem__(self, index: {int}, /) -> {0}",
        "__getitem__(self, index: {slice}, /) -> {list}[{0}]",
        "__setitem__(self, index: {int}, value: {0}, /) -> None",
        "__delitem__(self, index: {int}, /) -> None",
        "append(self, value: {0}, /) -> None",
        "extend(self, values: {Iterable}[{0}], /) -> None",
        "index(self, value: {object}, /) -> {int}",
        "count(self, value: {object}, /) -> {int}",
    ],
    "java.util.Map": [
        _ITERATION,
        _LENGTH,
        _CONTAINS,
        "__getitem__(self, key: {0}, /) -> {1}",
        "__setitem__(self, key: {0}, value: {1}, /) -> None",
        "__delitem__(self, key: {0}, /) -> None",
        "keys(self) -> {Collection}[{0}]",
        "items(self) -> {list}[{tuple}[{0}, {1}]]",
    ],
    "java.util.Map$Entry": ["__iter__(self) -> {Iterator}[{Any}]"],
    "java.util.concurrent.CompletionStage": ["__await__(self) -> {Generator}[{Any}, None, {0}]"],
    "java.util.stream.BaseStream": [_ITERATION],
}
_PROTOCOL_TYPES = {
    **{name: f"builtins.{name}" for name in ("bool", "float", "int", "list", "object", "slice", "tuple")},
    **{name: f"typing.{name}" for name in ("Any", "Collection", "Generator", "Iterable", "Iterator")},
    "Self": "typing_extensions.Self",
}
# A checker takes the first overload that fits, and a `bool` fits an `int`, which fits a `float`.
_PRIMITIVES_IN_ORDER = ("boolean", "int", "long", "short", "byte", "double", "float", "char")


class PackageWriter:
    def __init__(self, library: Library, packages: Container[str], classes: Iterable[Class]) -> None:
        self._library = library
        self._spell = Annotations(library, packages)
        self._by_outer: dict[str | None, list[Class]] = defaultdict(list)
        for class_ in filter(self._spell.has_stub, classes):
            self._by_outer[class_.outer].append(class_)

    def text(self) -> str:
        classes = "\n".join(map(self._class, self._by_outer[None]))
        declare, default = self._spell.python("typing_extensions.TypeVar"), self._spell.python("typing.Any")
        lines = [
            MARK,
            # Java's overloads overlap and its overrides narrow, in ways that Python's rules forbid.
            "# mypy: ignore-errors",
            *(f"import {module} as {alias(module)}" for module in sorted(self._spell.modules)),
            "",
            *(f'{name} = {declare}("{name}", default={default})' for name in sorted(self._spell.variables)),
            "",
            classes,
        ]
        return "\n".join(lines)

    def _class(self, class_: Class) -> str:
        nested = [self._class(it) for it in self._by_outer[class_.name]]
        self._spell.class_variables = class_.variables
        variables = [self._spell.result(Variable(name, is_of_method=False)) for name in class_.variables]
        ancestors = self._ancestors(class_)
        bases = [self._spell.proxy(it) for it in ancestors]
        if class_.name == "java.lang.Throwable":
            bases.append(self._spell.python("tierup.JavaException"))
        if variables:
            bases.append(f"{self._spell.python('typing.Generic')}[{', '.join(variables)}]")
        members = [*self._members(class_, ancestors), *self._protocols(class_, variables), *nested]
        body = "\n".join(members).rstrip() or "..."
        heading = f"{class_.simple_name}({', '.join(bases)})" if bases else class_.simple_name
        return f"class {heading}:\n{indent(body, '    ')}\n"

    def _ancestors(self, class_: Class) -> list[Named]:
        """Return all, in an order that every class shares. With the direct ones alone, Python may find no order."""
        named = [use for name, use in class_.ancestors.items() if self._spell.has_stub(self._library[name])]
        return sorted(named, key=lambda use: (-len(self._library[use.name].ancestors), use.name))

    def _members(self, class_: Class, ancestors: list[Named]) -> Iterator[str]:
        python = self._spell.python
        if class_.name == OBJECT:
            yield f"class_: {python('typing.ClassVar')}[{python('typing.Any')}]"
        if class_.failure:
            yield f"def __getattr__(self, name: {python('builtins.str')}, /) -> {python('typing.Any')}: ..."
            yield f"def __init__(self, *args: {python('typing.Any')}) -> None: ..."
        elif class_.constructors:
            yield from self._overloads("__init__", class_.constructors)
        elif not class_.is_abstract:
            yield f"def __init__(self, no_public_constructor: {python('typing.NoReturn')}, /) -> None: ..."

        methods = _by_name(class_.methods.values())
        for member in sorted(class_.fields.values(), key=lambda it: it.name):
            if member.name not in methods and (name := _python_name(member.name)):
                qualifier = "typing.Final" if member.is_final else "typing.ClassVar" if member.is_static else None
                type_ = self._spell.result(member.type)
                yield f"{name}: {python(qualifier)}[{type_}]" if qualifier else f"{name}: {type_}"
        inherited = self._inherited(ancestors)
        for java_name, overloads in sorted(methods.items()):
            if inherited.get(java_name) != [overloads] and (name := _python_name(java_name)):
                yield from self._overloads(name, overloads)

    def _inherited(self, ancestors: list[Named]) -> dict[str, list[set[Method]]]:
        """Return the distinct sets of overloads that the ancestors have for each name. Python would take only one."""
        found: dict[str, list[set[Method]]] = defaultdict(list)
        for use in ancestors:
            ancestor = self._library[use.name]
            bindings = ancestor.bindings(use)
            for name, overloads in _by_name(it.substitute(bindings) for it in ancestor.methods.values()).items():
                if overloads not in found[name]:
                    found[name].append(overloads)
        return found

    def _overloads(self, name: str, methods: Iterable[Method]) -> Iterator[str]:
        # A name cannot be static in part. A static method serves for an instance too.
        is_static = any(method.is_static for method in methods)
        by_parameters: dict[tuple[str, ...], str] = {}
        for method in sorted(methods, key=self._precedence):
            for types in self._parameter_lists(method):
                parameters = _parameters(method, types, has_self=not is_static)
                by_parameters.setdefault(types, f"{name}({parameters}) -> {self._spell.result(method.result)}")
        return self._definitions(list(by_parameters.values()), is_static=is_static)

    def _parameter_lists(self, method: Method) -> Iterator[tuple[str, ...]]:
        """The type of variable arguments has a star. They may also come as one array."""
        types = tuple(map(self._spell.parameter, method.parameters))
        yield types
        if method.is_variadic and isinstance(last := method.parameters[-1], Array):
            yield *types[:-1], f"*{self._spell.parameter(last.element)}"

    def _precedence(self, method: Method) -> tuple[object, ...]:
        return method.is_variadic, [self._generality(it) for it in method.parameters], method.signature

    def _generality(self, type_: Type) -> tuple[int, int]:
        match type_:
            case Named("java.lang.String"):
                return 0, 0
            case Named(name) if name in _PRIMITIVES_IN_ORDER:
                return 1, _PRIMITIVES_IN_ORDER.index(name)
            case Named(name) if name != OBJECT:
                return 2, -len(self._library[name].ancestors)
            case Array():
                return 3, 0
        return 4, 0

    def _protocols(self, class_: Class, variables: list[str]) -> Iterator[str]:
        by_name = defaultdict(list)
        for template in _PROTOCOLS.get(class_.name, ()):
            types = {short: self._spell.python(full) for short, full in _PROTOCOL_TYPES.items()}
            by_name[template.partition("(")[0]].append(template.format(*variables, **types))
        for signatures in by_name.values():
            yield from self._definitions(signatures, is_static=False)

    def _definitions(self, signatures: list[str], *, is_static: bool) -> Iterator[str]:
        for signature in signatures:
            if len(signatures) > 1:
                yield f"@{self._spell.python('typing.overload')}"
            if is_static:
                yield f"@{self._spell.python('builtins.staticmethod')}"
            yield f"def {signature}: ..."


def _by_name(methods: Iterable[Method]) -> dict[str, set[Method]]:
    found = defaultdict(set)
    for method in methods:
        found[method.name].add(method)
    return found


def _python_name(name: str) -> str | None:
    if not name.isidentifier() or name.startswith("__"):
        return None
    return f"{name}_" if keyword.iskeyword(name) else name


def _parameters(method: Method, types: tuple[str, ...], *, has_self: bool) -> str:
    """Java has no keyword arguments, so all are positional."""
    names = [
        name if is_identifier(name) and name != "self" else f"arg{at}" for at, name in enumerate(method.parameter_names)
    ]
    fixed = ["self"] * has_self + [
        f"{name}: {type_}" for name, type_ in zip(names, types, strict=True) if type_[0] != "*"
    ]
    variable = [f"*{names[-1]}: {type_[1:]}" for type_ in types if type_[0] == "*"]
    return ", ".join(fixed + ["/"] * bool(fixed) + variable)
