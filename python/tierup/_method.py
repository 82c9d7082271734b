"""One Java method, to call and to watch."""

from __future__ import annotations

from . import _core


class Method(_core.Method):
    """A Java method, as `VM.method` finds it. Call it with the receiver first; a constructor returns its object."""

    __slots__ = ()

    @property
    def class_name(self) -> str:
        """The class that declares it."""
        return self._class.name

    def __str__(self) -> str:
        return f"{self.class_name}.{self.name}{self.descriptor}"

    def __repr__(self) -> str:
        return f"<Method {self}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Method):
            return NotImplemented
        return str(self) == str(other) and self._class.is_subtype_of(other._class)

    def __hash__(self) -> int:
        return hash(str(self))
