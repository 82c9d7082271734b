"""What an Android app finds around it in place of a device.

The modules, each using only those before it: `values`, then `binary` and `proto` (the two encodings of manifests and
resources), `app` (an APK's parts), `context` (the classes that serve them to Java), `hierarchy` and `framework` (stubs
and placeholders).
"""

from __future__ import annotations

from types import MappingProxyType

from .. import _core
from .framework import Framework

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .._lookup import Lookup
    from .._stubs import Stub


class Android:
    """A VM's stand-in for Android's framework."""

    def __init__(self, lookup: Callable[[], Lookup], stubs: dict[type, Stub]) -> None:
        self._machine = lookup().machine
        self._framework = Framework(lookup, stubs)

    @property
    def context(self) -> Any:
        """A `Context` for the APK on the class path. Each part of the APK is read at its first use."""
        return self._framework.context

    @property
    def missing(self) -> Mapping[str, int]:
        """How often each absent class or member of the framework has been asked for so far."""
        return MappingProxyType(dict(_core.missing_from_android(self._machine)))

    def _supply(self, name: str, need: str) -> None:
        """The core calls this for a class of the framework that no loader has."""
        if need == "itself":
            self._framework.define_built_in(name)
        else:
            self._framework.define_placeholder(name, is_interface=need == "interface")

    def __repr__(self) -> str:
        return f"<Android, {len(self.missing)} missing>"
