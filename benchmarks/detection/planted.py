"""Texts with a made-up secret planted in them, as an agent would come to read them.

A set is a file of templates, parted by lines of `====`. Each has one mark, such as «pw», where the secret goes.
"""

import base64
import json
import random
import re
import string
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from seamtap.privacy.detect import Finding

SETS = Path(__file__).parent / "sets"
_ALNUM = string.ascii_letters + string.digits
_WORDS = "amber falcon river copper tiger maple winter velvet orbit pepper lantern cobalt meadow walrus pickle".split()  # noqa: SIM905


class Sample(NamedTuple):
    text: str
    secret: str
    template: str

    def is_hidden_by(self, findings: list[Finding]) -> bool:
        """Only if the whole secret is: a part left showing is a miss."""
        start = self.text.index(self.secret)
        return any(finding.start <= start and start + len(self.secret) <= finding.end for finding in findings)

    def touches(self, finding: Finding) -> bool:
        start = self.text.index(self.secret)
        return finding.start < start + len(self.secret) and start < finding.end


def run_of(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))


def _password(rng: random.Random, symbols: str) -> str:
    first, second, third = rng.sample(_WORDS, 3)
    return rng.choice(
        [
            run_of(rng, _ALNUM, rng.randint(10, 24)),
            run_of(rng, _ALNUM, 2) + run_of(rng, _ALNUM + symbols * 2, rng.randint(8, 16)) + run_of(rng, _ALNUM, 1),
            f"{first}{rng.randint(1, 9999)}",
            f"{first.title()}{second.title()}{rng.randint(1, 99)}{rng.choice('!#*')}",
            f"{first.title().translate(str.maketrans('aeo', '430'))}{rng.choice(symbols)}{rng.randint(2019, 2027)}",
            f"{first}-{second}-{third}-{rng.randint(1, 99)}",
            f"{first}_{second}_{rng.randint(10, 99)}",
        ]
    )


def _token(rng: random.Random) -> str:
    return rng.choice(
        [
            rng.randbytes(rng.choice([16, 20, 32])).hex(),
            run_of(rng, _ALNUM, rng.choice([20, 32, 48])),
            base64.b64encode(rng.randbytes(32)).decode(),
            base64.urlsafe_b64encode(rng.randbytes(30)).decode(),
            str(uuid.UUID(bytes=rng.randbytes(16), version=4)),
            f"{rng.choice(_WORDS)[:3]}_live_{run_of(rng, _ALNUM, 24)}",
        ]
    )


_MAKERS: dict[str, Callable[[random.Random], str]] = {
    "pw": lambda rng: _password(rng, "!@#%^*+-_."),  # can stand without quotes
    "quoted": lambda rng: _password(rng, "!@#$%^&*()+-_=?;:,.~"),
    "url": lambda rng: _password(rng, "!*-_.").replace("#", "%23"),
    "word": lambda rng: "".join(rng.sample(_WORDS, 2)),
    "phrase": lambda rng: " ".join(rng.sample(_WORDS, 4)),
    "token": _token,
    "alnum": lambda rng: run_of(rng, _ALNUM, 32),
    "hex": lambda rng: rng.randbytes(32).hex(),
    "b64": lambda rng: base64.b64encode(_password(rng, "!@#").encode()).decode(),
}


def _each_line(margin: Callable[[int], str]) -> Callable[[str], str]:
    return lambda text: "\n".join(margin(number) + line for number, line in enumerate(text.split("\n"), 8))


VIEWS: dict[str, Callable[[str], str]] = {
    "cat": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n") + "\r\n",
    "numbered": _each_line(lambda number: f"{number:6}\t"),
    "arrows": _each_line(lambda number: f"{number:6}→"),
    "grep": _each_line(lambda number: f"deploy/app-1/settings:{number}:"),
    "diff": lambda text: "@@ -0,0 +1,9 @@\n" + _each_line(lambda number: "+")(text),
    "log": _each_line(lambda number: f"2026-03-01T10:15:{number:02}Z web-1 | "),
    "json": lambda text: json.dumps({"output": text + "\n", "exit_code": 0}, ensure_ascii=False),
}


def samples(name: str, seed: int = 0) -> Iterator[Sample]:
    """Each template of the set in each view, with a new secret each time."""
    rng = random.Random(seed)
    for template in (SETS / f"{name}.txt").read_text(encoding="utf-8").strip("\n").split("\n====\n"):
        before, mark, after = re.split("[«»]", template)
        for view in VIEWS.values():
            secret = _MAKERS[mark](rng)
            yield Sample(view(before + secret + after), secret, template)
