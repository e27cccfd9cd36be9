"""Requests and replies as HTTP messages: their URLs, keys and captured bytes."""
