"""Sweeps: one function in a fresh VM for each combination of JIT options. docs/experiments.md is the manual."""

from .driver import sweep
from .plot import plot_sweep

__all__ = ["plot_sweep", "sweep"]
