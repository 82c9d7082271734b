"""Seeded random Java programs, for comparing tierup with HotSpot.

A program calls its methods in phases and prints a checksum after each. The first phase is long and tame, so that the
JIT compiles on a narrow profile. Later ones take new branches, load a new subclass and bring nulls and bad indexes.
"""
