"""Days of use, in minutes: `pytest benchmarks/endurance -s`. It needs Linux."""
