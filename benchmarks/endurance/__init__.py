"""Days of use, in minutes: `pytest benchmarks/endurance`. It needs Linux."""
