"""One subclass of `Format` for each provider API."""
