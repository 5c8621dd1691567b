"""Benchmarks, the Xtensa runner and generators. The product never imports these."""
