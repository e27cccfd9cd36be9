"""Starts a harness that is pointed at the tap, editing none of its files."""
