"""Makes `import jpype` give this package."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGE = "tierup.jpype"

_MODULES = {
    "jpype": _PACKAGE,
    **{f"jpype.{name}": f"{_PACKAGE}.{name}" for name in ("imports", "nio", "pickle", "types")},
    # These are private to JPype, but released packages import them.
    **{f"jpype.{name}": _PACKAGE for name in ("_core", "_jclass", "_jcustomizer")},
    "_jpype": f"{_PACKAGE}._native",
}


class _Alias:
    """An entry of `sys.meta_path`, and the loader of what it finds."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name in _MODULES:
            return ModuleSpec(name, self, is_package=name == "jpype")  # type: ignore[arg-type]
        if name.startswith("jpype."):
            instead = "; tierup.dbapi does its job" * (name == "jpype.dbapi2")
            raise ModuleNotFoundError(f"tierup.jpype does not have {name}{instead}", name=name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # `import` gives whatever is there afterwards.
        sys.modules[module.__name__] = importlib.import_module(_MODULES[module.__name__])


def install() -> None:
    """Make `import jpype` give `tierup.jpype` from now on, whether JPype is installed or not."""
    if any(isinstance(finder, _Alias) for finder in sys.meta_path):
        return
    if "jpype" in sys.modules:
        raise RuntimeError("JPype has been imported already; call tierup.jpype.install() before that")
    sys.meta_path.insert(0, _Alias())
