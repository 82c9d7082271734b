"""What becomes of an exception in a function that the JIT calls, and for which no caller is waiting."""

from __future__ import annotations

import signal
import sys
import threading
import traceback
import warnings


def is_interruption(error: BaseException) -> bool:
    """Whether it is Ctrl-C or from another signal's handler, and so is meant for the program and not the function."""
    if threading.current_thread() is not threading.main_thread():
        return False
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, KeyboardInterrupt) or any(frame.f_code in handlers for frame in frames)


def describe(error: BaseException) -> str:
    """Return the exception with the line that raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{traceback.format_exception_only(error)[0].strip()} ({place.filename}, line {place.lineno})"


def warn(message: str) -> None:
    """Warn. Where warnings are errors there is nobody to raise one to, so it is printed."""
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except Exception:
        print(f"RuntimeWarning: {message}", file=sys.stderr)
