"""The stubs of the framework's classes: the user's, the built-in ones, and placeholders for missing supertypes.

A placeholder is a stub with no Python class. A Java class cannot be replaced once it exists, so a later `vm.stub` gives
its Python class to the stub that is there. The user's methods then win over the built-in ones.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from .. import _core
from .._errors import JavaException
from .._lookup import descriptor_of
from .._stubs import Stub
from .context import BY_JAVA_NAME, BuiltIn, Bundle, Context
from .hierarchy import PARENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from .._lookup import Lookup


class FrameworkStub(Stub):
    def __init__(
        self, framework: Framework, name: str, is_interface: bool, extends: Iterable[str], fields: Mapping[str, str]
    ) -> None:
        self._framework = framework
        self._field_descriptors = {field: descriptor_of(kind) for field, kind in fields.items()}
        self._shared_instances: dict[type, object] = {}
        self.is_users = False
        super().__init__(framework.lookup(), framework.stubs, name, None, is_interface, extends, fields)

    def _check_is_missing(self) -> None:
        """Asking the loader would define the built-in class, which this one is to win over."""
        if _core.loaded_classes(self._lookup.machine, self._name):
            raise ValueError(f"{self._name} is in use already: stub it before any code runs, or use hook()")

    def has_shape(self, is_interface: bool, extends: Iterable[str], fields: Mapping[str, str]) -> bool:
        return (
            is_interface == self._is_interface
            and {self._lookup.find_class(parent).name for parent in extends} <= set(self._java_class.supertypes())
            and all(self._field_descriptors.get(field) == descriptor_of(kind) for field, kind in fields.items())
        )

    def call(self, name: str, is_static: bool, args: tuple[Any, ...]) -> list[object]:
        # A placeholder's constructor does nothing for a subclass. An instance of its own would be made up.
        if name == "<init>" and self._cls is None and not self.is_users and args[0].getClass().getName() == self._name:
            return []
        return super().call(name, is_static, args)

    def _method(self, receiver: object, name: str) -> object:
        own = super()._method(receiver, name)
        if own is not None and not isinstance(getattr(own, "__self__", None), BuiltIn):
            return own
        lineage = [holder.name for holder in self._java_class.lineage()]
        # The receiver is built in, or older than the user's class, or belongs to a placeholder below that.
        for stub in filter(None, map(self._framework.by_name.get, lineage)):
            if (cls := stub._cls) and stub.is_users and hasattr(cls, name):
                if cls not in stub._shared_instances:
                    stub._shared_instances[cls] = cls()
                return getattr(stub._shared_instances[cls], name)
        if own is None and Context.JAVA_NAME in lineage and not name.startswith("_"):
            return getattr(self._framework.context, name, None) if self._framework.has_own_context else None
        return own


class Framework:
    """`stubs` is the VM's table from Python classes to their stubs."""

    def __init__(self, lookup: Callable[[], Lookup], stubs: dict[type, Stub]) -> None:
        self.lookup = lookup
        self.stubs = stubs
        self.by_name: dict[str, FrameworkStub] = {}
        self.has_own_context = False

    def stub(
        self, name: str, cls: type | None, is_interface: bool, extends: Iterable[str], fields: Mapping[str, str]
    ) -> Stub:
        """Define the user's stub, or give the user one that was made without them."""
        stub = self.by_name.get(name)
        if stub is None:
            stub = self.by_name[name] = FrameworkStub(self, name, is_interface, extends, fields)
        elif stub.is_users:
            raise ValueError(f"{name} is not missing: it has a stub already")
        elif not stub.has_shape(is_interface, extends, fields):
            raise ValueError(f"{name} is in use already, with other supertypes or fields: stub it before any code runs")
        stub.is_users = True
        stub._cls = None
        if cls is not None:
            stub(cls)
        _core.forget_dex_failures(self.lookup().machine)
        return stub

    def _define(self, name: str, is_interface: bool, extends: Iterable[str], fields: Mapping[str, str]) -> None:
        try:
            self.by_name[name] = FrameworkStub(self, name, is_interface, extends, fields)
        except (JavaException, ValueError):
            # Another thread may have been first.
            if not _core.loaded_classes(self.lookup().machine, name):
                raise

    def define_built_in(self, name: str) -> None:
        if cls := BY_JAVA_NAME.get(name):
            self._define(name, cls.IS_INTERFACE, (), cls.FIELDS)
            self.has_own_context |= cls is Context
            if cls.HAS_JAVA_CONSTRUCTOR and name in self.by_name:
                self.by_name[name](cls)

    def define_placeholder(self, name: str, *, is_interface: bool) -> None:
        parent = PARENTS.get(name, "java.lang.Exception" if name.endswith("Exception") else None)
        if parent and not self._exists(parent):
            self.define_placeholder(parent, is_interface=is_interface)
        # The user may have stubbed the parent as the other kind.
        fits = parent and self._java(parent).class_.isInterface() == is_interface
        self._define(name, is_interface, [parent] if parent and fits else [], {})

    def _exists(self, name: str) -> bool:
        return _core.find_class(self.lookup().machine, name.replace(".", "/")) is not None

    def _java(self, name: str) -> Any:
        return self.lookup().find_class(name, verify=True).proxy_class()

    def _new_bundle(self) -> Any:
        return Bundle() if Bundle.JAVA_NAME in self.by_name else self._java(Bundle.JAVA_NAME)()

    @cached_property
    def context(self) -> Context:
        for name, cls in BY_JAVA_NAME.items():
            if not self._exists(name):  # as in a VM without DEX
                self.define_built_in(name)
            if name in self.by_name:
                self.stubs.setdefault(cls, self.by_name[name])
                continue
            # The class path has its own, which ours can extend unless it is final.
            with suppress(JavaException):
                Stub(self.lookup(), self.stubs, f"tierup.android.{cls.__name__}", cls, False, [name], {})
        return Context(lambda: self.lookup().classpath, self._java, self._new_bundle)
