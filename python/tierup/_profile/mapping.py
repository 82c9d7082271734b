"""R8's and ProGuard's mapping file, which gives shrunk classes and methods their names from the source."""

import re
from itertools import pairwise

from .._errors import FormatError
from . import names

_CLASS = re.compile(r"(\S+) -> (\S+):")
_METHOD = re.compile(r"\s+(?P<lines>\d+:\d+:)?(?P<result>\S+) (?P<name>\S+)\((?P<types>\S*)\)[:\d]* -> (?P<new>\S+)")
_FIELD = re.compile(r"\s+\S+ \S+ -> \S+")
_RESIDUAL = re.compile(r'\s*#.*residualsignature.*"signature":\s*"(\(.*?)"')
_CLASS_IN_DESCRIPTOR = re.compile(r"L([^;]+);")


def _descriptor(source_name: str) -> str:
    return "[" * source_name.count("[") + names.class_descriptor(source_name.rstrip("[]"))


class Mapping:
    def __init__(self, path: str) -> None:
        self._classes: dict[str, str] = {}
        # By the shrunk class and name, and the descriptor with the source's class names.
        self._methods: dict[str, str] = {}
        # By the whole shrunk name, where R8 has changed the parameters too.
        self._residuals: dict[str, str] = {}
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = [line.rstrip() for line in file]
        owner = shrunk = method = original = ""
        for number, (line, following) in enumerate(pairwise([*lines, ""]), 1):
            if found := _RESIDUAL.match(line):
                self._residuals[method + found[1]] = original
            elif not line or line.lstrip().startswith("#") or (owner and _FIELD.fullmatch(line) and "(" not in line):
                continue
            elif found := _CLASS.fullmatch(line):
                owner, shrunk = found.groups()
                self._classes[shrunk] = owner
            elif owner and (found := _METHOD.fullmatch(line)):
                parameters = "".join(map(_descriptor, filter(None, found["types"].split(","))))
                descriptor = f"({parameters}){_descriptor(found['result'])}"
                method = f"{shrunk}.{found['new']}"
                # A method that was moved here has its own class before its name.
                original = (found["name"] if "." in found["name"] else f"{owner}.{found['name']}") + descriptor
                if not _is_inlined(found, _METHOD.fullmatch(following)):
                    self._methods[method + descriptor] = original
            else:
                raise FormatError(f"{path}: line {number} is not of a mapping file: {line[:80]!r}")

    def class_name(self, name: str) -> str:
        return self._with_original_classes(name, ".") if name.startswith("[") else self._classes.get(name, name)

    def method(self, name: str) -> str:
        if name in self._residuals:
            return self._residuals[name]
        path, parenthesis, descriptor = name.partition("(")
        owner, dot, simple = path.rpartition(".")
        descriptor = parenthesis + self._with_original_classes(descriptor, "/")
        return self._methods.get(path + descriptor) or f"{self.class_name(owner)}{dot}{simple}{descriptor}"

    def _with_original_classes(self, descriptor: str, separator: str) -> str:
        def original(found: re.Match[str]) -> str:
            return f"L{self.class_name(found[1].replace('/', '.')).replace('.', separator)};"

        return _CLASS_IN_DESCRIPTOR.sub(original, descriptor)


def _is_inlined(line: re.Match[str], following: re.Match[str] | None) -> bool:
    """Of the methods that share a range of lines, only the last is the one in the file."""
    return bool(following and line["lines"] and following.group("lines", "new") == line.group("lines", "new"))
