"""How reading the record scales with its size."""
