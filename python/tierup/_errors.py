"""The errors that tierup raises. They are defined in Python because the stable ABI cannot subclass exceptions."""


class Error(Exception):
    """The base of all of tierup's errors."""


class JavaException(Error):
    """A Java exception that reached Python. Its Java cause, if any, is `__cause__`."""

    def __init__(
        self, class_name: str, message: str | None = None, stack_trace: str = "", throwable: object = None
    ) -> None:
        # The throwable stays out of `args`: it belongs to one VM, and the rest must survive pickling.
        super().__init__(class_name, message, stack_trace)
        self.class_name = class_name
        self.message = message
        self.stack_trace = stack_trace
        self.throwable = throwable

    def __str__(self) -> str:
        return self.class_name if self.message is None else f"{self.class_name}: {self.message}"

    def __repr__(self) -> str:
        return f"JavaException({self.class_name!r}, {self.message!r})"  # the trace can have a thousand lines

    def __reduce__(self) -> tuple[type["JavaException"], tuple[object, ...]]:
        return type(self), self.args


class JavaExit(Error):
    """Java called `System.exit` during a call. That ends its VM, and nothing else."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        return f"Java exited with status {self.status}"


class BudgetExceeded(Error):
    """Java ran past the time or the steps that `VM.budget` allowed."""


class ClosedError(Error):
    """The VM was used after it had closed."""


class FormatError(Error):
    """A class file, JAR, DEX file or APK is malformed. The message names the file and the cause."""


class MalformedClassError(FormatError, JavaException):
    """A class that was asked for by name cannot be parsed or verified."""

    def __init__(self, name: str, error: JavaException) -> None:
        JavaException.__init__(self, error.class_name, error.message, error.stack_trace, error.throwable)
        self.args = name, error

    def __str__(self) -> str:
        return f"{self.args[0].replace('.', '/')}.class: {self.args[1]}"


class ProfileError(Error):
    """A saved profile cannot be used."""


class ProfileVersionError(ProfileError):
    """A profile has a version that this release does not read, or not the one being saved."""


class ProfileDataError(ProfileError):
    """A profile is damaged or too large, or the file is no profile."""


class ProfileMismatchError(ProfileError):
    """Two profiles, or a profile and a container, disagree on a container's checksum."""


class ProfileWarning(UserWarning):
    """A profile was stale or damaged, could not be saved, or lost something in a format that cannot hold it."""
