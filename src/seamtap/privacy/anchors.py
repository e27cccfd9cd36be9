"""Telling which of very many values a text may hold, with none of them in memory.

Each spelling of a value is filed on disk under an anchor, which any text that holds the spelling must also hold: eight
of its bytes, or a whole word of a spelling that is too short for that. A Bloom filter of fixed size spares the disk
nearly all of a text's anchors.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from string import ascii_letters, digits

from seamtap.privacy.known import ESCAPE, other_readings
from seamtap.privacy.spellings import RUN, Form, parts, spellings
from seamtap.store.vault import Anchors, Entry

_SIZE = 2_097_143  # bytes, and a prime. At 50,000 email addresses, 1 in 150 of a text's anchors passes by chance
_BITS = [1 << high | 1 << low for high in range(8) for low in range(high)]  # an anchor sets two bits of one byte
_OF_EVERY_TEXT = 0  # for a spelling that has neither eight bytes nor an ASCII word
_MOST_OPTIONS = 200
_STEP = 1 << 16
_TO_WORDS = bytes(byte if chr(byte) in ascii_letters + digits else 32 for byte in range(256))
_ESCAPE = re.compile(ESCAPE.encode())


class AnchorFilter:
    def __init__(self, stored: bytes) -> None:
        self.data = bytearray(stored or _SIZE)

    def file(self, entry: Entry) -> Anchors:
        """Chooses the anchors of a value, and adds them to the filter."""
        anchors = Anchors(self._choose(spellings(entry)), self._choose(parts(entry)))
        for anchor in anchors.of_whole | anchors.of_parts:
            self.data[anchor % _SIZE] |= _BITS[anchor // _SIZE % len(_BITS)]
        return anchors

    def anchors_in(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Yields, a step at a time, those of the texts' anchors under which a value may be filed."""
        whole = "\n\1".join(texts)
        data = "\n".join([whole, *other_readings(whole)]).encode(errors="replace")
        for at in range(0, len(data), _STEP):
            # With some of the step before, since a cut may fall inside an anchor.
            words = set(data[max(0, at - 4 * RUN) : at + _STEP].split())
            long, every = b" ".join([word for word in words if len(word) >= RUN]), b" ".join(words)
            short = set((every + b" " + _ESCAPE.sub(b" ", every)).translate(_TO_WORDS).split())
            anchors = {_OF_EVERY_TEXT, *[int.from_bytes(word) for word in short if len(word) < RUN]}
            for offset in range(min(RUN, len(long))):
                anchors.update(struct.unpack_from(f">{(len(long) - offset) // RUN}Q", long, offset))
            yield self._passing(anchors)

    def _choose(self, forms: dict[str, Form]) -> set[int]:
        """Prefers unused anchors, so that few values share each."""
        chosen: set[int] = set()
        for text, form in forms.items():
            data = text.encode()
            words = [word[-_MOST_OPTIONS:] for word in data.split() if len(word) >= RUN][:_MOST_OPTIONS]
            options = [int.from_bytes(word[at : at + RUN]) for word in words for at in range(len(word) - RUN + 1)]
            if not options and form is Form.WORD:
                words = sorted(data.translate(_TO_WORDS).split(), key=len, reverse=True)
                options = [int.from_bytes(word) for word in words] or [_OF_EVERY_TEXT]
            if len(options) == 1:
                chosen.update(options)
            elif options and chosen.isdisjoint(options):
                unused = (each for each in options if not self._passing([each]))
                chosen.add(next(unused, options[hash(tuple(options)) % len(options)]))
        return chosen

    def _passing(self, anchors: Sequence[int] | set[int]) -> list[int]:
        data, count = self.data, len(_BITS)
        return [each for each in anchors if (byte := data[each % _SIZE]) and not _BITS[each // _SIZE % count] & ~byte]
