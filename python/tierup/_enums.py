"""The enumerations among the JIT's options. Importing `enum` takes as long as starting a VM, so they stand apart."""

from enum import StrEnum


class Tier(StrEnum):
    """How a method runs."""

    INTERPRETER = "interpreter"
    BASELINE = "baseline"
    OPTIMIZED = "optimized"


class Collection(StrEnum):
    """What the code cache does when an allocation fails."""

    FLUSH = "flush"
    AGING = "aging"
    OFF = "off"
