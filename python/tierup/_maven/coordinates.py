"""The name of one file in a Maven repository."""

from __future__ import annotations

import re

from .._frozen import Frozen

# Each of these becomes a part of a path, so none may be `..` or have a slash.
_NAME = re.compile(r"\w[\w.+~-]*")
_RANGE = re.compile(r"[\[(][\w.+~, \[\]()-]*[\])]")


class Coordinates(Frozen):
    group: str
    artifact: str
    version: str
    classifier: str = ""

    @classmethod
    def parse(cls, entry: str) -> Coordinates:
        """Read a class path entry. Raises `ValueError`."""
        parts = entry.strip().split(":")[1:]
        if len(parts) in (3, 4):
            parsed = cls(**dict(zip(("group", "artifact", "version", "classifier"), parts, strict=False)))
            if parsed.is_valid:
                return parsed
        raise ValueError(f"{entry!r} is not of the form maven:GROUP:ARTIFACT:VERSION[:CLASSIFIER]")

    @property
    def is_valid(self) -> bool:
        names = [self.group, self.artifact, *filter(None, [self.classifier])]
        return all(map(_NAME.fullmatch, names)) and (self.is_range or bool(_NAME.fullmatch(self.version)))

    @property
    def is_range(self) -> bool:
        return bool(_RANGE.fullmatch(self.version))

    @property
    def library(self) -> tuple[str, str, str]:
        """What a class path has in one version only."""
        return self.group, self.artifact, self.classifier

    def replace(self, **changes: str) -> Coordinates:
        return Coordinates(**self.as_dict() | changes)

    def __str__(self) -> str:
        return ":".join(filter(None, self.as_dict().values()))
