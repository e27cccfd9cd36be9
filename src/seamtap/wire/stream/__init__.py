"""Changing and checking the events of a stream."""
