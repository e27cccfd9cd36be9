"""A scripted provider, and a scripted session to record with it."""
