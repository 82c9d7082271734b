"""Spells Java's types in Python, by the rules for values in `docs/api.md`.

Every name is qualified by a module that is imported under an underscore, since a Java member may be called `list`,
`str` or `io`.
"""

from __future__ import annotations

import keyword
from collections.abc import Container

from .model import OBJECT, UNKNOWN, Array, Class, Library, Named, Type, Variable, Wildcard

SUPPORT = "tierup._typing.support"

_PRIMITIVES = {
    "void": "None",
    "boolean": "builtins.bool",
    "char": "builtins.str",
    **dict.fromkeys(("byte", "short", "int", "long"), "builtins.int"),
    **dict.fromkeys(("float", "double"), "builtins.float"),
}
_BY_VALUE = {
    "java.lang.Boolean": "builtins.bool",
    **{f"java.lang.{name}": "builtins.str" for name in ("String", "Character")},
    **{f"java.lang.{name}": "builtins.int" for name in ("Byte", "Short", "Integer", "Long")},
    **{f"java.lang.{name}": "builtins.float" for name in ("Float", "Double")},
}
# The classes that a value of Python becomes. It goes wherever one of their ancestors is wanted too.
_CONVERSIONS = {
    "builtins.str": ("java.lang.String", "java.lang.Character"),
    "builtins.bool": ("java.lang.Boolean",),
    "builtins.int": (
        "java.lang.Byte",
        "java.lang.Short",
        "java.lang.Integer",
        "java.lang.Long",
        "java.math.BigInteger",
    ),
    "builtins.float": ("java.lang.Float", "java.lang.Double"),
    "builtins.type": ("java.lang.Class",),
    "datetime.date": ("java.time.LocalDate", "java.sql.Date"),
    "datetime.datetime": (
        "java.time.LocalDateTime",
        "java.time.OffsetDateTime",
        "java.time.ZonedDateTime",
        "java.time.Instant",
        "java.sql.Timestamp",
    ),
    "datetime.time": ("java.time.LocalTime", "java.time.OffsetTime", "java.sql.Time"),
    "datetime.timedelta": ("java.time.Duration",),
    "decimal.Decimal": ("java.math.BigDecimal",),
    "pathlib.PurePath": ("java.nio.file.Path", "java.io.File"),
    f"{SUPPORT}.File": ("java.io.InputStream", "java.io.OutputStream", "java.io.Reader", "java.io.Writer"),
    "uuid.UUID": ("java.util.UUID",),
}
_COLLECTIONS = ("java.util.ArrayList", "java.util.LinkedHashSet", "java.util.ArrayDeque")
_MAP = "java.util.LinkedHashMap"


def is_identifier(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def module_of(package: str) -> str:
    """A keyword has an underscore after it, as in `com.example.lambda_`."""
    return ".".join(part + "_" * keyword.iskeyword(part) for part in package.split("."))


def alias(module: str) -> str:
    return "_" + module.replace("_", "__").replace(".", "_")


class Annotations:
    """For one file. It notes the modules and the type variables that the file must declare."""

    def __init__(self, library: Library, packages: Container[str]) -> None:
        self._library = library
        self._packages = packages
        self.modules: set[str] = set()
        self.variables: set[str] = set()
        self.class_variables: tuple[str, ...] = ()
        """Those of the class being written. An inner class's stub cannot use its outer class's."""

    def python(self, name: str) -> str:
        """Return how the file refers to `module.Name`."""
        module, _, simple = name.rpartition(".")
        if not module:
            return name
        self.modules.add(module)
        return f"{alias(module)}.{simple}"

    def has_stub(self, class_: Class) -> bool:
        is_named = class_.is_visible and is_identifier(class_.simple_name) and class_.package in self._packages
        return is_named and (class_.outer is None or self.has_stub(self._library[class_.outer]))

    def _path(self, class_: Class) -> str:
        if class_.outer:
            return f"{self._path(self._library[class_.outer])}.{class_.simple_name}"
        return self.python(f"{module_of(class_.package)}.{class_.simple_name}")

    def proxy(self, use: Named) -> str:
        """Return the type of a Java object, or `Any` if its class has no stub."""
        class_ = self._library[use.name]
        if not self.has_stub(class_):
            return self.python("typing.Any")
        arguments = ", ".join(map(self.result, use.arguments))
        return f"{self._path(class_)}[{arguments}]" if arguments else self._path(class_)

    def result(self, type_: Type) -> str:
        """Return the type of what comes from Java. Any reference may be null, and few are, so none is optional."""
        match type_:
            case Named(name) if name in _PRIMITIVES:
                return self.python(_PRIMITIVES[name])
            case Named(name) if name in _BY_VALUE:
                return self.python(_BY_VALUE[name])
            case Named(name) if not self._may_be_by_value(name):
                return self.proxy(type_)
            case Variable(name, is_of_method) if is_identifier(name) and (is_of_method or name in self.class_variables):
                self.variables.add(variable := f"_{name}_" if is_of_method else f"_{name}")
                return variable
            case Array(element):
                return f"{self.python(f'{SUPPORT}.Array')}[{self.result(element)}]"
            case Wildcard(bound):
                return self.result(bound)
        return self.python("typing.Any")

    def _may_be_by_value(self, name: str) -> bool:
        return any(self._is_subtype(class_name, name) for class_name in ("java.lang.String", "java.lang.Integer"))

    def _is_subtype(self, name: str, ancestor: str) -> bool:
        return name == ancestor or ancestor in self._library[name].ancestors

    def parameter(self, type_: Type, *, takes_callables: bool = True) -> str:
        """Return the union of all that Java takes for a type."""
        match type_:
            case Named(name) if name in _PRIMITIVES:
                return self.python(_PRIMITIVES[name]) + f" | {self.python('builtins.int')}" * (name == "char")
            case Named(name) if name == OBJECT:
                return self.python("builtins.object")
            case Named():
                choices = self._objects(type_, takes_callables)
            case Array(element):
                choices = self._arrays(element, takes_callables)
            case Wildcard(bound):
                return self.parameter(bound, takes_callables=takes_callables)
            case Variable():
                return self.result(type_)
        anything = self.python("typing.Any")
        return anything if anything in choices else " | ".join(dict.fromkeys([*choices, "None"]))

    def _objects(self, use: Named, takes_callables: bool) -> list[str]:
        # Python has no wildcards, and a list of `int` is a list of `Number` as an argument.
        loose = Named(
            use.name, tuple(it if isinstance(it, Variable) or _is_exact(it) else UNKNOWN for it in use.arguments)
        )
        choices = [self.proxy(loose)]
        for python_type, classes in _CONVERSIONS.items():
            if any(self._is_subtype(name, use.name) for name in classes):
                choices.append(self.python(python_type))
        if use.name == "java.lang.String":
            choices.append(self.python("pathlib.PurePath"))
        elements = [self._element(argument, takes_callables) for argument in use.arguments]
        if any(self._is_subtype(name, use.name) for name in _COLLECTIONS):
            choices.append(self.python(f"{SUPPORT}.Items") + f"[{(elements or [self.result(UNKNOWN)])[0]}]")
        if self._is_subtype(_MAP, use.name):
            # A `Mapping` is invariant in its keys.
            key, value = (
                (self.result(use.arguments[0]), elements[1]) if len(elements) == 2 else [self.result(UNKNOWN)] * 2
            )
            choices.append(f"{self.python('collections.abc.Mapping')}[{key}, {value}]")
        if takes_callables and (function := self._library.function_of(use)):
            parameters = ", ".join(map(self.result, function.parameters))
            result = Named(OBJECT) if function.result == Named("void") else function.result
            returned = self._element(result, takes_callables=False)
            choices.append(f"{self.python('collections.abc.Callable')}[[{parameters}], {returned}]")
        return choices

    def _element(self, type_: Type, takes_callables: bool) -> str:
        """A bare variable lets a checker infer it."""
        while isinstance(type_, Wildcard):
            type_ = type_.bound
        return (
            self.result(type_)
            if isinstance(type_, Variable)
            else self.parameter(type_, takes_callables=takes_callables)
        )

    def _arrays(self, element: Type, takes_callables: bool) -> list[str]:
        choices = [f"{self.python(f'{SUPPORT}.Items')}[{self._element(element, takes_callables)}]"]
        if isinstance(element, Named) and element.name in _PRIMITIVES:
            choices.append(self.python(f"{SUPPORT}.Buffer"))
        if element == Named("char"):
            choices.append(self.python("builtins.str"))
        return [*choices, self.python(f"{SUPPORT}.NumpyArray")]


def _is_exact(argument: Type) -> bool:
    return isinstance(argument, Named) and all(map(_is_exact, argument.arguments))
