"""The HTTP server that harnesses call. Only this package answers with aiohttp."""
