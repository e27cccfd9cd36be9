"""Running the user's own code: as a program, a Python function or an HTTP service."""
