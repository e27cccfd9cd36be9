"""The server, the upstream client, and the path of a call between them."""
