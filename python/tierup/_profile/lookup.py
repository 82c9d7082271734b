"""Sets of a profile's names, in which a lookup takes the same time however many there are."""

import re
from functools import cached_property

from . import names


class Names(frozenset[str]):
    """Classes or methods. `in` takes any spelling, a method without its signature too, and honours patterns."""

    @cached_property
    def _without_signatures(self) -> frozenset[str]:
        return frozenset(own.partition("(")[0] for own in self if not names.is_pattern(own))

    @cached_property
    def _patterns(self) -> dict[str, list[str]]:
        """The patterns, by how any name that they match begins."""
        patterns: dict[str, list[str]] = {}
        for own in filter(names.is_pattern, self):
            patterns.setdefault(re.split(r"[*?(]", own)[0], []).append(own)
        return patterns

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        name = names.canonical(name)
        if super().__contains__(name) or name in self._without_signatures:
            return True
        ends = range(len(name) + 1) if self._patterns else ()
        candidates = (pattern for end in ends for pattern in self._patterns.get(name[:end], ()))
        if "(" in name:
            return any(names.method_matches(pattern, name) for pattern in candidates)
        return any(names.glob(pattern.partition("(")[0], name) for pattern in candidates)
