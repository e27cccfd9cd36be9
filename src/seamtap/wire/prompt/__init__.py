"""A request's body, split into parts and blocks."""
