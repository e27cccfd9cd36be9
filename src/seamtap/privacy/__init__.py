"""Detectors, the vault, cloaking and restoring."""
