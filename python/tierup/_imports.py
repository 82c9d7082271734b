"""Java's packages as Python's modules.

A Python module wins over a Java package of its name. A mere folder does not, though Python takes any for a namespace
package: the two are merged, so that `com/` in the working directory hides nothing.
"""

from __future__ import annotations

import keyword
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ._packages import Packages
from ._proxies import JavaClass


def _java_name(name: str) -> str:
    """A keyword is spelled with an underscore after it, as in `org.example.in_`."""
    parts = name.split(".")
    return ".".join(part[:-1] if part.endswith("_") and keyword.iskeyword(part[:-1]) else part for part in parts)


class _JavaModule(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # `import` stores each module in its parent, where this would take the place of the class.
        if not isinstance(value, _ClassModule):
            super().__setattr__(name, value)


class JavaPackage(_JavaModule):
    """A Java package. Its classes and packages are attributes."""

    def __init__(self, name: str, packages: Callable[[], Packages]) -> None:
        super().__init__(name)
        self._packages = packages

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return list(self._packages().public_classes_in(_java_name(self.__name__)))
        if name.startswith("__"):
            raise AttributeError(name)
        packages = self._packages()
        qualified = f"{self.__name__}.{name}"
        member: object = packages.find_class(_java_name(qualified))
        if member is None and packages.has(_java_name(qualified)):
            member = self._subpackage(qualified)
        if member is None:
            raise AttributeError(f"the Java package {self.__name__} has no class or package {name!r}")
        return vars(self).setdefault(name, member)

    def _subpackage(self, name: str) -> JavaPackage:
        return JavaPackage(name, self._packages)

    def __dir__(self) -> list[str]:
        return self._packages().names_in(_java_name(self.__name__))

    def __repr__(self) -> str:
        return f"<Java package {self.__name__}>"


class _ClassModule(_JavaModule):
    """A class to import members from, as in `from java.lang.Math import PI`."""

    def __init__(self, name: str, cls: JavaClass) -> None:
        super().__init__(name)
        self._class = cls

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name, member in vars(self._class).items() if _is_static(name, member)]
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._class, name)


def _is_static(name: str, member: object) -> bool:
    return not name.startswith("_") and getattr(member, "is_static", type(member).__name__ != "JavaMethod")


class Finder:
    """An entry of `sys.meta_path`, and the loader of what it finds. `packages` gives `None` while there is no VM."""

    def __init__(self, packages: Callable[[], Packages | None]) -> None:
        self._packages = packages
        # The Java package that each of these top-level names stands for.
        self.aliases: dict[str, str] = {}

    def install(self) -> None:
        # The modules of another VM would otherwise be found first. They are made again when they are asked for.
        _forget_modules()
        sys.meta_path.insert(0, self)

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
            _forget_modules()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        module = self._module(name)
        if module is None:
            return None
        others = (it for it in sys.meta_path if not isinstance(it, Finder) and hasattr(it, "find_spec"))
        pythons = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if pythons and (pythons.origin or pythons.submodule_search_locations is None):
            return pythons
        spec = ModuleSpec(name, self, loader_state=module, is_package=True)  # type: ignore[arg-type]
        spec.submodule_search_locations = list(pythons.submodule_search_locations or ()) if pythons else []
        return spec

    def _module(self, name: str) -> _JavaModule | None:
        packages = self._packages()
        if packages is None:
            return None
        parent_name, _, last = name.rpartition(".")
        parent = sys.modules.get(parent_name)
        if isinstance(parent, _JavaModule) and isinstance(member := getattr(parent, last, None), JavaClass):
            return _ClassModule(name, member)
        first, dot, rest = name.partition(".")
        package = self.aliases.get(first, first) + dot + rest
        return JavaPackage(package, lambda: packages) if packages.has(_java_name(package)) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module: ModuleType = spec.loader_state
        return module

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run: each member is looked up at its first use."""


def _forget_modules() -> None:
    for name, module in list(sys.modules.items()):
        if isinstance(module, _JavaModule):
            del sys.modules[name]
