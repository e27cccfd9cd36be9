"""Finds secrets and personal data in text."""

from seamtap.privacy.detect.batch import Finding
from seamtap.privacy.detect.detector import Detector
from seamtap.privacy.detect.private_keys import starts_with_private_key
from seamtap.privacy.detect.values import is_code_or_word, looks_random
from seamtap.privacy.detect.words import is_everyday_word

__all__ = ["Detector", "Finding", "is_code_or_word", "is_everyday_word", "looks_random", "starts_with_private_key"]
