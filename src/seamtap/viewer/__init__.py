"""The record as web pages: served live on loopback, or written as one file."""
