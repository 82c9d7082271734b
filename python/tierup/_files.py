"""The files beneath Python's text streams, and short waits for them."""

import io

WAIT_MILLISECONDS = 25


def raw_file(stream: object) -> io.FileIO | None:
    """Return the file under a stream such as `open` gives. Other streams may do anything, whatever their `fileno`."""
    if not isinstance(stream, io.TextIOWrapper):
        return None
    file = getattr(stream.buffer, "raw", stream.buffer)
    return file if type(file) is io.FileIO else None


def is_ready(file: io.FileIO, *, for_writing: bool) -> bool:
    """Wait briefly until the file can be read or written without blocking."""
    import select

    watcher = select.poll()
    watcher.register(file, select.POLLOUT if for_writing else select.POLLIN)
    return bool(watcher.poll(WAIT_MILLISECONDS))
