"""Speed and memory, measured against a baseline in the same run. See `python -m benchmarks --help`."""
