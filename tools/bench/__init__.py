"""Benchmarks: `python -m tools.bench.NAME`, or all of them with `make bench`."""
