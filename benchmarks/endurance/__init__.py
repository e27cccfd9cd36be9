"""Days of use, in minutes: `pytest benchmarks/endurance -n0 -s`. It needs Linux."""
