"""Turning finished calls into masked records, and writing those, off the path of a call."""
