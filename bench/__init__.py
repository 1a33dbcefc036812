"""Benchmarks, each beside a peer or a baseline from the same run. See `python -m bench --help`."""
