"""Pickles that hold Java objects. They are in the format of `VM.dumps`, so JPype's own files cannot be read."""

import pickle
from typing import Any, BinaryIO

from ._state import jvm


class JPickler:
    def __init__(self, file: BinaryIO, protocol: int | None = None) -> None:
        self._file = file
        self._protocol = protocol

    def dump(self, obj: object) -> None:
        pickle.dump(jvm().dumps(obj), self._file, self._protocol)


class JUnpickler:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def load(self) -> Any:
        return jvm().loads(pickle.load(self._file))
