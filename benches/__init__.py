"""Benchmarks for asv, and the Java workloads that they time."""
