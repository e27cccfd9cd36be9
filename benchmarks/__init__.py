"""seamtap beside its peers, in one run on loopback. `python -m benchmarks --help` says how."""
