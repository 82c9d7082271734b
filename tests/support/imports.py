"""Reads which modules import which, in each Rust crate and in the Python package.

A crate's modules are those that its `lib.rs` declares, each with all the files below it, and `lib.rs` itself. A method
that one module adds to another's type can be called without an import, so it counts as an arrow from the type's module.
"""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CRATES = sorted(folder.name for folder in (ROOT / "rust").iterdir())

NOT_CODE = re.compile(r"""//[^\n]*|b?'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL)
UNIT_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
REEXPORT = re.compile(r"^pub(?:\(crate\))? use (?:self::|crate::)?(\w+)::([^;]*);", re.MULTILINE)
TYPE = re.compile(r"\b(?:struct|enum|union) (\w+)")
INHERENT_IMPL = re.compile(r"^impl(?:<[^{]*?>)? (?:\w+::)*(\w+)(?:<[^{ ]*(?:, [^{ ]*)*>)? \{", re.MULTILINE)


def code_of(file):
    return UNIT_TESTS.sub("", NOT_CODE.sub("", file.read_text()))


def first_names(text):
    """The first segment of the path at the start of `text`, or of each path in the braces there."""
    if not text.startswith("{"):
        return re.findall(r"^\w+", text)
    names = []
    depth = 0
    for token in re.finditer(r"([{,])\s*(\w*)|\}", text):
        depth += {"{": 1, ",": 0, None: -1}[token[1]]
        if depth == 0:
            break
        if depth == 1 and token[2]:
            names.append(token[2])
    return names


def crate_arrows(source):
    """For each module of the crate in the folder `source`, the others that it uses."""
    root = code_of(source / "lib.rs")
    test_only = set(re.findall(r"#\[cfg\(test\)\]\n(?:pub )?mod (\w+);", root))
    modules = set(re.findall(r"\bmod (\w+);", root)) - test_only
    homes = {name: name for name in modules}
    for module, names in REEXPORT.findall(root):
        homes |= {name: module for name in re.findall(r"\w+", names) if name not in modules}

    arrows = {module: set() for module in [*modules, "lib"]}
    own_code = REEXPORT.sub("", root)
    arrows["lib"] = {module for module in modules if re.search(rf"\b{module}::", own_code)}
    types = {module: set() for module in arrows}
    extended = []
    for file in source.rglob("*.rs"):
        path = file.relative_to(source).with_suffix("").parts
        module = path[0]
        if module not in arrows:
            continue
        code = code_of(file)
        depth = len(path) - (path[-1] == "mod")
        for prefix in re.finditer(rf"(?<![\w$:])(?:crate::|(?:super::){{{depth}}})(?!super)", code):
            if module != "lib":
                arrows[module] |= {homes.get(name, "lib") for name in first_names(code[prefix.end() :])}
        types[module] |= set(TYPE.findall(code))
        extended += [(module, name) for name in INHERENT_IMPL.findall(code)]

    for module, name in extended:
        if name not in types[module]:
            for owner in (owner for owner in types if name in types[owner]):
                arrows[owner].add(module)
    return {module: (used & arrows.keys()) - {module} for module, used in arrows.items()}


def package_arrows(package):
    """For each file of the package in the folder `package`, the others that it imports, late or for types too."""
    files = {}
    for file in package.rglob("*.py"):
        parts = file.relative_to(package.parent).with_suffix("").parts
        files[".".join(parts).removesuffix(".__init__")] = file
    stubs = {f"{package.name}.{stub.stem}" for stub in package.glob("*.pyi")}
    arrows = {}
    for module, file in files.items():
        folder = file.relative_to(package.parent).parent.parts
        used = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                start = folder[: len(folder) + 1 - node.level] if node.level else ()
                base = ".".join([*start, *filter(None, [node.module])])
                names = [f"{base}.{alias.name}" for alias in node.names]
                used |= {name if name in files or name in stubs else base for name in names}
        arrows[module] = (used & files.keys()) - {module}
    return arrows
