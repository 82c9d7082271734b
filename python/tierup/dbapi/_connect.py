"""Finds a VM and a driver for a URL, and connects."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Any

from .. import _classpath
from .._errors import JavaException
from .._vm import VM, property_text
from ._bridge import Bridge
from ._connection import Connection
from ._errors import Error, InterfaceError, OperationalError, translate
from ._session import Session

if TYPE_CHECKING:
    from .._classpath import StrPath

# By class path. They stay open, so that connections share compiled code, and databases that are in memory.
_shared_vms: dict[tuple[str, ...], VM] = {}
_choosing_vm = threading.Lock()


def connect(
    url: str,
    *classpath: StrPath,
    vm: VM | None = None,
    driver: str | None = None,
    autocommit: bool = False,
    **properties: object,
) -> Connection:
    """Connect to a database.

    Args:
        url: JDBC's, such as `jdbc:postgresql://localhost/shop`.
        classpath: Where the driver is, as for `VM`.
        vm: The VM to run the driver in. By default one that all connections with this class path share.
        driver: The name of the driver's class, if its JAR does not declare that.
        autocommit: Whether each statement is a transaction of its own.
        properties: For the driver, such as `user` and `password`. `None` leaves one out.
    """
    if not isinstance(url, str) or not url.lower().startswith("jdbc:"):
        raise InterfaceError("the URL must be a string that starts with jdbc:, as in jdbc:postgresql://localhost/shop")
    vm = _vm_with(tuple(map(os.path.abspath, _classpath.expand(classpath))), vm)
    bridge = Bridge(vm)
    given = vm.load_class("java.util.Properties")()
    given.putAll({name: property_text(value) for name, value in properties.items() if value is not None})
    try:
        connection = Connection(vm, Session(_open(vm, url, driver, given), bridge, url))
    except JavaException as error:
        raise _failure_to_connect(error) from error
    if connection._session.call(lambda: connection.jdbc.getMetaData().supportsTransactions()):
        connection.autocommit = autocommit
    return connection


def _vm_with(entries: tuple[str, ...], given: VM | None) -> VM:
    with _choosing_vm:
        if given is not None:
            given.add_classpath(*(entry for entry in entries if entry not in given.classpath))
            return given
        if entries not in _shared_vms or _shared_vms[entries].closed:
            # Java would warn of a driver's native library, which is what the user asked for.
            _shared_vms[entries] = VM(*entries, flags=["--enable-native-access=ALL-UNNAMED"])
        return _shared_vms[entries]


def _open(vm: VM, url: str, class_name: str | None, properties: Any) -> Any:
    for driver in _drivers(vm, class_name):
        if driver.acceptsURL(url) and (jdbc := driver.connect(url, properties)) is not None:
            return jdbc
    # The rest of the URL may hold a password.
    scheme = ":".join(url.split(":")[:2])
    if class_name:
        raise InterfaceError(f"{class_name} does not take this {scheme} URL")
    raise InterfaceError(f"no driver takes this {scheme} URL; after it, give a JAR or maven:GROUP:ARTIFACT:VERSION")


def _drivers(vm: VM, class_name: str | None) -> list[Any]:
    if class_name:
        try:
            return [vm.load_class(class_name)()]
        except LookupError as error:
            raise InterfaceError(str(error)) from None
    # `DriverManager` looks at the class path only once, and that may have grown since.
    declared = vm.load_class("java.util.ServiceLoader").load(vm.load_class("java.sql.Driver"))
    return [*declared, *vm.load_class("java.sql.DriverManager").getDrivers()]


def _failure_to_connect(error: JavaException) -> Error:
    """Whatever state the driver gives it, a database that cannot be opened is no error in SQL."""
    translated = translate(error)
    failure = OperationalError(*translated.args)
    failure.sqlstate, failure.code = translated.sqlstate, translated.code
    return failure
