"""PEP 249's exceptions, and which of them stands for an exception of a driver."""

from __future__ import annotations

from typing import Any

from .. import _errors


class Warning(Exception):
    """PEP 249 asks for this class. JDBC's warnings are not raised."""


class Error(_errors.Error):
    """The base of this module's errors. The driver's own exception, if there is one, is `__cause__`."""

    sqlstate: str | None = None
    """The five characters by which the SQL standard knows the error."""
    code: int | None = None
    """The database's own number for it."""


class InterfaceError(Error):
    """There is no driver, or the connection or the cursor is closed."""


class DatabaseError(Error):
    """An error of the database that none of the subclasses fits."""


class DataError(DatabaseError):
    """A value is out of range or malformed, or a division is by zero."""


class OperationalError(DatabaseError):
    """The connection failed, a login was refused, a query was cancelled, or a transaction lost to another."""


class IntegrityError(DatabaseError):
    """A constraint does not hold."""


class InternalError(DatabaseError):
    """A transaction or a cursor is in the wrong state, or the database or its driver is at fault."""


class ProgrammingError(DatabaseError):
    """The SQL is wrong, names what is not there, or does not fit its parameters."""


class NotSupportedError(DatabaseError):
    """The database or its driver lacks the feature."""


# By the first two characters of the SQLSTATE.
_BY_STATE: dict[type[DatabaseError], tuple[str, ...]] = {
    DataError: ("22",),
    IntegrityError: ("23", "27", "44"),
    InternalError: ("24", "25", "2B", "2D", "XX"),
    NotSupportedError: ("0A",),
    OperationalError: ("08", "28", "40", "53", "54", "55", "57", "58"),
    ProgrammingError: ("07", "21", "26", "34", "37", "3D", "3F", "42"),
}
# For states that are a database's own. The nearest superclass counts.
_BY_CLASS: dict[str, type[DatabaseError]] = {
    "java.sql.SQLDataException": DataError,
    "java.sql.SQLFeatureNotSupportedException": NotSupportedError,
    "java.sql.SQLIntegrityConstraintViolationException": IntegrityError,
    "java.sql.SQLInvalidAuthorizationSpecException": OperationalError,
    "java.sql.SQLNonTransientConnectionException": OperationalError,
    "java.sql.SQLRecoverableException": OperationalError,
    "java.sql.SQLSyntaxErrorException": ProgrammingError,
    "java.sql.SQLTransientException": OperationalError,
    "org.sqlite.SQLiteException": OperationalError,
}
# SQLite has no states. These are its result codes ERROR, TOOBIG, CONSTRAINT, MISMATCH and RANGE.
_BY_SQLITE_CODE = {1: ProgrammingError, 18: DataError, 19: IntegrityError, 20: DataError, 25: ProgrammingError}


def translate(error: _errors.JavaException) -> DatabaseError:
    """Return the error to raise for an exception of a driver."""
    throwable: Any = error.throwable
    lineage = [it.name for it in throwable._java_class.lineage()]
    if "java.sql.SQLException" not in lineage:
        return InternalError(str(error))
    state, code = throwable.getSQLState(), throwable.getErrorCode()
    candidates = [kind for kind, states in _BY_STATE.items() if (state or "").startswith(states)]
    if "org.sqlite.SQLiteException" in lineage and code in _BY_SQLITE_CODE:
        candidates.append(_BY_SQLITE_CODE[code])
    candidates += [_BY_CLASS[name] for name in lineage if name in _BY_CLASS]
    translated = next(iter(candidates), DatabaseError)(error.message or error.class_name)
    translated.sqlstate, translated.code = state, code
    return translated
