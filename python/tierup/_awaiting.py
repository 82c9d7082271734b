"""`await` for a `CompletionStage`, under asyncio."""

import asyncio
from contextlib import suppress
from typing import Any

from . import _core
from ._errors import ClosedError, JavaException


async def result_of(stage: Any) -> Any:
    """Return the stage's value or raise its exception. Cancelling the task cancels the stage, as for any future."""
    vm = stage._java_class.owner
    loop = asyncio.get_running_loop()
    # The value and the throwable, or `None` if the VM closed first.
    outcome: asyncio.Future[tuple[Any, Any] | None] = loop.create_future()

    def deliver(given: tuple[Any, Any] | None) -> None:
        if not outcome.done():
            outcome.set_result(given)

    def settle(given: tuple[Any, Any] | None = None) -> None:
        with suppress(RuntimeError):  # the loop has closed, and nobody waits
            loop.call_soon_threadsafe(deliver, given)

    stage.whenComplete(lambda value, failure: settle((value, failure)))
    vm._on_close.append(settle)
    try:
        given = await outcome
    except asyncio.CancelledError:
        # Not every stage can be cancelled.
        with suppress(JavaException, ClosedError):
            stage.toCompletableFuture().cancel(True)
        raise
    finally:
        with suppress(ValueError):
            vm._on_close.remove(settle)
    if given is None:
        raise ClosedError("the VM was closed before the stage completed")
    value, failure = given
    if failure is not None:
        is_wrapper = failure.class_name == "java.util.concurrent.CompletionException"
        _core.throw(cause if is_wrapper and (cause := failure.getCause()) is not None else failure)
    return value
