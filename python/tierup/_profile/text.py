"""Text rules, one a line, in both of Android's dialects: profgen's has wildcards, and profman's inline caches."""

import re

from .._errors import ProfileDataError
from . import names
from .data import (
    FLAG_LETTERS,
    HOT,
    LOOSE,
    NO_SITES,
    Budget,
    Contents,
    Dropped,
    MethodData,
    Section,
    Site,
    inline_cache,
    pack_sites,
    unpack_sites,
)

ONLY_CALL = "call@?"
"""The place of an inline cache that is meant for a method's one virtual call. Others are at `call@DECLARED_CLASS`."""

_MAX_LINE = 65_536
_MAX_WILDCARDS = 12  # matching takes time that grows with the power of their number

_CLASS = r"L[^\s;()\[\]]+?(?:;|(?<=\*)(?=\s*(?:->|$)))"
_TYPE = rf"\[*+(?:{_CLASS}|[ZBCSIJFD])"
_RULE = re.compile(
    rf"""(?:\{{[^}}]*\}}\s*)?                                # the app that used it
    (?P<flags>[HSP]*)\s*(?P<owner>{_CLASS}|\[{_TYPE})
    (?:\s*->\s*(?P<member>\*|[^()+./;]+\((?P<parameters>[^()]*)\)(?P<result>[^()+\s]+))
       (?:\s*\+(?P<caches>.+))?)?""",
    re.VERBOSE,
)
_SIGNATURE = re.compile(rf"(?:{_TYPE})*+\)(?:{_TYPE}|V)")


def parse_rule(line: str, section: Section) -> None:
    """Add one rule to `section`, or raise `ValueError`."""
    rule = _RULE.fullmatch(line) if len(line) <= _MAX_LINE else None
    if rule is None:
        raise ValueError("expected a class such as La/B; or a method such as HSPLa/B;->m(I)V")
    if len(re.findall(r"\*+", line)) > _MAX_WILDCARDS:
        raise ValueError(f"a rule may have {_MAX_WILDCARDS} wildcards at most")
    owner = names.class_name(rule["owner"])
    if not rule["member"]:
        section.classes.add(owner)
        return

    if rule["member"] == "*":
        member = "**" + names.ANY_SIGNATURE
    else:
        signature = f"{''.join(rule['parameters'].split())}){rule['result']}"
        if not names.is_pattern(signature) and not _SIGNATURE.fullmatch(signature):
            raise ValueError("its signature is malformed")
        member = f"{rule['member'].partition('(')[0].strip()}({signature}"
    flags = sum(FLAG_LETTERS[letter] for letter in set(rule["flags"])) or HOT
    section.add_method(
        f"{owner}.{member}", flags, pack_sites(_parse_caches(rule["caches"])) if rule["caches"] else NO_SITES
    )


def _parse_caches(text: str) -> dict[str, Site]:
    only, *groups = "".join(text.split()).split("]")
    sites = {ONLY_CALL: _parse_receivers(only)} if only else {}
    for group in groups:
        declared = re.match(_TYPE, group)
        if declared is None:
            raise ValueError("a class must follow ] in an inline cache")
        sites[f"call@{names.class_name(declared[0])}"] = _parse_receivers(group[declared.end() :])
    return sites


def _parse_receivers(text: str) -> Site:
    if text in ("missing_types", "megamorphic_types"):
        return Site(missing_types=True) if text == "missing_types" else Site(overflow=1)
    descriptors = text.split(",") if text else []
    if not all(re.fullmatch(_TYPE, descriptor) for descriptor in descriptors):
        raise ValueError("an inline cache lists classes, or says missing_types or megamorphic_types")
    return inline_cache([names.class_name(descriptor) for descriptor in descriptors])


def read(data: bytes) -> Contents:
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ProfileDataError("it is neither a binary profile nor text in UTF-8") from None
    Budget().spend(len(lines) + data.count(b"]"))
    section = Section()
    for number, line in enumerate(lines, start=1):
        if rule := line.partition("#")[0].strip():
            try:
                parse_rule(rule, section)
            except ValueError as error:
                raise ProfileDataError(f"line {number}: {error}: {rule[:120]!r}") from None
    return Contents({LOOSE: section})


def flag_letters(flags: int) -> str:
    return "".join(letter for letter, flag in FLAG_LETTERS.items() if flags & flag)


def write(contents: Contents, dropped: Dropped) -> bytes:
    merged = Section()
    for section in contents.sections.values():
        merged.absorb(Section(methods=section.methods, classes=section.classes), LOOSE)
    dropped["places in the order of compilation"] += len(contents.order)

    classes = [names.class_descriptor(name) for name in merged.classes if not names.is_index(name)]
    methods = [name for name in merged.methods if not names.is_index(name)]
    dropped["classes known only by index; give the DEX files"] += len(merged.classes) - len(classes)
    dropped["methods known only by index; give the DEX files"] += len(merged.methods) - len(methods)
    lines = sorted(classes) + [_method_rule(name, merged.methods[name], dropped) for name in sorted(methods)]
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")


def _method_rule(name: str, method: MethodData, dropped: Dropped) -> str:
    caches = ""
    for place, site in sorted(unpack_sites(method.sites).items(), key=lambda item: (item[0] != ONLY_CALL, item[0])):
        kind, _, where = place.partition("@")
        if kind != "call" or where.isdecimal() or any(names.is_index(row) for row, _ in site.classes):
            dropped["sites"] += 1
            continue
        if site.counts or site.values:
            dropped["sites' counts and argument types"] += 1
        caches += "" if place == ONLY_CALL else f"]{names.class_descriptor(where)}"
        if site.missing_types or site.megamorphic:
            caches += "missing_types" if site.missing_types else "megamorphic_types"
        else:
            caches += ",".join(names.class_descriptor(row) for row, _ in site.classes)
    return f"{flag_letters(method.flags)}{names.method_descriptor(name)}{'+' if caches else ''}{caches}"
