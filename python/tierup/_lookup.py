"""Finds classes and methods by the names that users write, and says what there is when a name is wrong."""

from __future__ import annotations

import os

from . import _classpath, _core
from ._errors import JavaException, MalformedClassError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

PRIMITIVES = dict(zip(("boolean", "byte", "char", "short", "int", "long", "float", "double"), "ZBCSIJFD", strict=True))
_MALFORMED = ("java.lang.ClassFormatError", "java.lang.UnsupportedClassVersionError", "java.lang.VerifyError")


class Lookup:
    """Asks a machine for classes. The class path serves only to suggest other names."""

    def __init__(self, machine: _core.Machine, classpath: tuple[str, ...]) -> None:
        self.machine = machine
        self.classpath = classpath

    def find_class(self, name: str, *, verify: bool = False, any_loader: bool = False) -> _core.Class:
        """Return the class `a.B`, `a.B.Inner`, `a.B$Inner`, `a/B`, `La/B;` or `int[]`, or raise `LookupError`.

        With `any_loader`, one that is not on the class path may be the newest of that name that any loader has.
        """
        if not isinstance(name, str):
            raise TypeError(f"a class name must be a string, not {name!r}")
        if name.startswith("L") and name.endswith(";"):
            name = name[1:-1]
        if name.endswith("[]"):
            element = name.removesuffix("[]")
            if element not in PRIMITIVES:
                inner = self.find_class(element).name
                element = inner if inner.startswith("[") else f"L{inner};"
            name = "[" + PRIMITIVES.get(element, element)
        parts = name.replace("/", ".").split(".")
        try:
            for outer in range(len(parts), 0, -1):
                if found := self._load("$".join(["/".join(parts[:outer]), *parts[outer:]])):
                    if verify:
                        found.link()
                    return found
        except JavaException as error:
            if error.class_name not in _MALFORMED:
                raise
            raise MalformedClassError(name, error) from None
        if any_loader and (loaded := _core.loaded_classes(self.machine, name)):
            return loaded[0]
        if self.machine.is_in_policy:
            raise LookupError(f"no class {name} is loaded, and a policy cannot load one")
        if advice := _core.advice_for_class(self.machine, name):
            raise LookupError(f"no class {name} {advice}")
        hint = self._similar_classes(".".join(parts)) or self._unlisted_jars()
        raise LookupError(f"no class {name} on the class path{hint}")

    def _load(self, internal_name: str) -> _core.Class | None:
        if not self.machine.is_in_policy:
            return _core.find_class(self.machine, internal_name)
        # Asking a loader would run Java.
        return next(iter(_core.loaded_classes(self.machine, internal_name.replace("/", "."))), None)

    def _find_holder(self, name: str) -> _core.Class:
        if "/0x" not in name:
            return self.find_class(name, any_loader=True)
        # No loader finds a hidden class, such as a lambda's.
        for found in _core.loaded_classes(self.machine, name):
            return found
        raise LookupError(f"no hidden class {name} is loaded")

    def find_method(self, reference: str) -> tuple[_core.Class, str, str]:
        """Return the declaring class, name and descriptor of `a.B.m`, `a.B.m(I)V` or `La/B;->m(I)V`."""
        if not isinstance(reference, str):
            raise TypeError(f"a method name must be a string, not {reference!r}")
        path, parenthesis, rest = reference.partition("(")
        class_name, _, name = path.rpartition("->" if "->" in path else ".")
        if not class_name:
            raise LookupError(f"no method {reference}: name its class too, as in a.B.m, a.B.m(I)V or La/B;->m(I)V")
        lineage = self._find_holder(class_name).lineage()
        for holder in lineage[:1] if name.startswith("<") else lineage:
            declared = [(it, is_bridge) for own, it, is_bridge in holder.declared_methods() if own == name]
            matches = [(it, is_bridge) for it, is_bridge in declared if it.startswith(parenthesis + rest)]
            descriptors = [it for it, is_bridge in matches if not is_bridge] or [it for it, _ in matches]
            if len(descriptors) == 1:
                return holder, name, descriptors[0]
            if descriptors:
                candidates = "".join(f"\n    {holder.name}.{name}{descriptor}" for descriptor in descriptors)
                raise LookupError(f"{reference} is ambiguous; it is one of:{candidates}")

        methods = [(holder.name, own, it) for holder in lineage for own, it, _ in holder.declared_methods()]
        names = {own for _, own, _ in methods}
        near = [name] if name in names else close_matches(name, names)
        shown = [method for method in methods if (method[1] in near if near else method[0] == lineage[0].name)]
        candidates = "".join(f"\n    {holder}.{own}{descriptor}" for holder, own, descriptor in shown[:40])
        raise LookupError(f"no method {reference}; the candidates are:{candidates}" + "\n    ..." * (len(shown) > 40))

    def _similar_classes(self, name: str) -> str:
        own = [found for entry in self.classpath for found in _classpath.class_names(entry)]
        library = [found.replace("/", ".") for found in self.machine.library_classes() if found.startswith("java")]
        package, _, simple = name.rpartition(".")
        namesakes = [found for found in own + library if found.rpartition(".")[2].lower() == simple.lower()]
        neighbours = own + [found for found in library if found.rpartition(".")[0] == package]
        return suggestion(namesakes[:5] or close_matches(name, neighbours))

    def _unlisted_jars(self) -> str:
        folders = (entry for entry in self.classpath if os.path.isdir(entry))
        with_jars = [folder for folder in folders if any(name.endswith(".jar") for name in os.listdir(folder))]
        return f"; for the JARs in a directory, give {with_jars[0]}/*" if with_jars else ""


def descriptor_of(name: str) -> str:
    """Return the descriptor of the type `int`, `a.B` or `a.B[]`."""
    element = name.rstrip("[]")
    return "[" * name.count("[") + PRIMITIVES.get(element, f"L{element.replace('.', '/')};")


def close_matches(name: str, names: Iterable[str]) -> list[str]:
    import difflib

    return difflib.get_close_matches(name, set(names), cutoff=0.7)


def suggestion(names: list[str]) -> str:
    return f"; did you mean {' or '.join(names)}?" if names else ""
