"""A wire tap for AI coding harnesses."""
