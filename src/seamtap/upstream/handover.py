"""What earlier taps have done to a call that crosses several. `server/chain.py` sends and receives it."""

from collections.abc import Sequence
from hashlib import sha256

import msgspec

from seamtap.config.inherit import rule_identity
from seamtap.config.loaded import LoadedConfig, LoadedRule


class Handover(msgspec.Struct, frozen=True):
    secret: str = ""
    taps: int = 0
    rules: frozenset[str] = frozenset()
    privacy: frozenset[str] = frozenset()  # the settings with which they cloaked it

    def remaining(self, rules: Sequence[LoadedRule]) -> list[LoadedRule]:
        return [each for each in rules if _rule_digest(each) not in self.rules]

    def has_cloaked_for(self, loaded: LoadedConfig) -> bool:
        return _privacy_digest(loaded) in self.privacy

    def after(self, loaded: LoadedConfig, is_cloaked: bool, secret: str) -> "Handover":
        """Adds what this tap has done, for the next one, whose secret is given."""
        rules = self.rules | set(map(_rule_digest, loaded.rules))
        privacy = self.privacy | {_privacy_digest(loaded)} if is_cloaked else self.privacy
        return Handover(secret, self.taps + 1, rules, privacy)


def _rule_digest(loaded: LoadedRule) -> str:
    return sha256(repr(rule_identity(loaded.rule, loaded.file.folder)).encode()).hexdigest()[:12]


def _privacy_digest(loaded: LoadedConfig) -> str:
    settings = msgspec.structs.replace(loaded.config.privacy, enabled=True)
    return sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:12]
