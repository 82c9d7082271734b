"""What the garbage collector reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HeapStats:
    """The Java heap at one moment."""

    used: int
    """Bytes in objects, dead ones included until they are collected."""
    capacity: int
    """The bytes that can be in use before the heap is collected in full or resized."""
    collections: int
    """Collections so far, young and full."""
    pause_seconds: float
    """The time that they took."""
    longest_safepoint_wait: float = 0.0
    """In seconds, the most CPU time of its own that a thread has needed to stop when another asked it to."""
