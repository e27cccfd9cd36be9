"""A wire tap for AI coding harnesses. Hooks import `Block` from here, and their types from `seamtap.envelopes`."""


class Block(Exception):
    """Raise it in a `python` hook to block, with the message that the harness or the model is to get."""
