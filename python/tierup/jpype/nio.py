"""Memory that Python and Java share."""

from typing import Any

from ._state import jvm


def convertToDirectBuffer(obj: Any) -> Any:
    """Return a direct `ByteBuffer` over a writable, contiguous Python buffer."""
    with memoryview(obj) as view:
        if view.readonly:
            raise ValueError("a direct buffer needs writable memory")
    return jvm().buffer(obj)
