"""How sending can fail."""


class UnreachableError(Exception):
    """No reply began. The message names the origin and the cause."""


class StaleConnectionError(UnreachableError):
    """A pooled connection ended with no reply. Most likely the provider had closed it just as it was used again."""


class BrokeOffError(Exception):
    """The reply began and did not end."""
