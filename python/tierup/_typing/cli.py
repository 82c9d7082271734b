"""`tierup stubs`: chooses the packages, and puts their stubs in a folder."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .. import _classpath
from .._errors import Error
from .._lookup import close_matches, suggestion
from .._vm import VM
from .annotations import module_of
from .model import Class, Library, classes_in
from .writer import MARK, PackageWriter


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tierup stubs",
        description="Write .pyi files for Java packages, and for the packages that those mention.",
    )
    parser.add_argument("packages", nargs="+", metavar="PACKAGE", help="such as java.time, with its subpackages")
    parser.add_argument("-cp", "--class-path", type=_classpath.split, default=[], metavar="PATH", help="as for run")
    parser.add_argument("-o", "--output", type=Path, default=Path("typings"), metavar="DIR", help="by default typings")
    options = parser.parse_intermixed_args(arguments)
    with VM(*options.class_path) as vm:
        catalogue = _Catalogue(vm)
        wanted = {package for name in options.packages for package in catalogue.packages_under(name)}
        packages = catalogue.with_mentioned(wanted)
        stubs = {it: PackageWriter(catalogue.library, packages, catalogue.classes(it)).text() for it in packages}
    _write(options.output, stubs)
    failed = [it for package in sorted(wanted) for it in catalogue.classes(package) if it.failure]
    for class_ in failed[:10]:
        print(f"tierup: the stub of {class_.name} is incomplete: {class_.failure}", file=sys.stderr)
    if failed[10:]:
        print(f"tierup: so are those of {len(failed[10:])} more classes", file=sys.stderr)
    print(f"wrote the stubs of {len(packages)} packages to {options.output}")
    return 0


class _Catalogue:
    """The classes of the class path and the class library, by package."""

    def __init__(self, vm: VM) -> None:
        self.library = Library(vm)
        names = [name.replace("/", ".") for name in vm._machine.library_classes()]
        names += [name for entry in vm.classpath for name in _classpath.class_names(entry, most_folders=None)]
        self._names: dict[str, list[str]] = defaultdict(list)
        for name in sorted(set(names)):
            package, _, simple = name.rpartition(".")
            if all(map(str.isidentifier, package.split("."))) and "-" not in simple:  # as in package-info
                self._names[package].append(name)

    def classes(self, package: str) -> list[Class]:
        return [self.library[name] for name in self._names.get(package, ())]

    def packages_under(self, name: str) -> list[str]:
        found = [package for package in self._names if f"{package}.".startswith(f"{name}.")]
        if not found:
            raise LookupError(f"no package {name} on the class path{suggestion(close_matches(name, self._names))}")
        return found

    def with_mentioned(self, wanted: set[str]) -> set[str]:
        """Add the packages that the wanted ones mention, and those of all ancestors. What lies further is `Any`."""
        types = (type_ for class_ in self._visible(wanted) for type_ in class_.types())
        new = wanted | self._packages_of(name for type_ in types for name in classes_in(type_))
        packages: set[str] = set()
        while new:
            packages |= new
            new = self._packages_of(name for class_ in self._visible(new) for name in class_.ancestors) - packages
        return {package for package in packages if self._visible([package])}

    def _visible(self, packages: Iterable[str]) -> list[Class]:
        return [class_ for package in packages for class_ in self.classes(package) if class_.is_visible]

    def _packages_of(self, names: Iterable[str]) -> set[str]:
        return {name.rpartition(".")[0] for name in names} & self._names.keys()


def _write(folder: Path, stubs: dict[str, str]) -> None:
    files = {folder.joinpath(*module_of(package).split("."), "__init__.pyi"): text for package, text in stubs.items()}
    for path in files:
        if path.exists() and not path.read_bytes().startswith(MARK.encode()):
            raise Error(f"{path} is in the way, and tierup did not write it")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
