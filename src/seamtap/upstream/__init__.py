"""Where a call goes, with which key, and the HTTP client that takes it there."""
