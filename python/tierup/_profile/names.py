"""Spellings of classes and methods: ours (`a.B.m(I)V`), descriptors (`La/B;->m(I)V`), and patterns over them."""

import re
from functools import lru_cache

_PRIMITIVES = {
    "Z": "boolean",
    "B": "byte",
    "C": "char",
    "S": "short",
    "I": "int",
    "J": "long",
    "F": "float",
    "D": "double",
    "V": "void",
}
_DESCRIPTORS = {name: letter for letter, name in _PRIMITIVES.items()}

ANY_SIGNATURE = "(**)**"
SITE_CLASS = "$$Site$"
"""Stands between a class and the call site in it for which the VM generated another, such as a lambda's."""


def class_name(descriptor: str) -> str:
    """Return the name that `Class.getName` would."""
    if descriptor.startswith("L"):
        descriptor = descriptor[1:].removesuffix(";")
    elif descriptor in _PRIMITIVES:
        return _PRIMITIVES[descriptor]
    return descriptor.replace("/", ".")


def class_descriptor(name: str) -> str:
    path = name.replace(".", "/")
    return path if name.startswith("[") else _DESCRIPTORS.get(name) or f"L{path};"


def element(name: str) -> str:
    """Return the innermost element of an array class, and any other class as it is."""
    return class_name(name.lstrip("[")) if name.startswith("[") else name


def split_method(name: str) -> tuple[str, str]:
    """Return a method's class, and its name with its signature."""
    qualified, bracket, signature = name.partition("(")
    owner, _, simple = qualified.rpartition(".")
    return owner, simple + bracket + signature


def host(method: str) -> str:
    """Return the class whose file a method comes from."""
    return split_method(method)[0].partition(SITE_CLASS)[0]


def method_descriptor(name: str) -> str:
    owner, member = split_method(name)
    return f"{class_descriptor(owner)}->{member}"


def canonical(name: str) -> str:
    """Return our spelling of a class or a method that is given in either."""
    owner, arrow, member = name.partition("->")
    if arrow:
        return f"{class_name(owner)}.{member}"
    return class_name(name) if name.endswith(";") and "(" not in name else name


def is_index(name: str) -> bool:
    return "#" in name and name.rpartition("#")[2].isdecimal()


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


@lru_cache(maxsize=1024)
def _regex(pattern: str) -> re.Pattern[str]:
    wildcards = {"?": ".", "*": "[^./;]*"}
    parts = re.split(r"(\*+|\?)", pattern)
    return re.compile("".join(".*" if p.startswith("**") else wildcards.get(p) or re.escape(p) for p in parts))


def glob(pattern: str, text: str) -> bool:
    """Match as Android's profgen does: `?` is one character, `*` a run within one name, `**` any run."""
    return _regex(pattern).fullmatch(text) is not None


def method_matches(pattern: str, name: str) -> bool:
    return all(map(glob, split_method(pattern), split_method(name)))
