"""Prints the detectors' everyday.txt: the words that the most applications have, without their inflected forms.

python -m benchmarks.detection.everyday_words > everyday.txt && mv everyday.txt src/seamtap/privacy/detect/
"""

import re
import textwrap
from collections import Counter

from benchmarks.detection.applications import SETS, files_of
from seamtap.privacy.detect.words import inflected

_COUNT = 3700


def main() -> None:
    users: Counter[str] = Counter()
    for application in (*SETS["set-1"], *SETS["set-2"]):
        words = (
            word for text in files_of(application).values() for word in re.findall(r"\b[A-Za-z][a-z]{3,15}\b", text)
        )
        users.update(sorted({word.lower() for word in words}))
    common = [word for word, _ in users.most_common(2 * _COUNT)]
    derived = {form for word in common[:_COUNT] for form in inflected(word) if form != word}
    print(textwrap.fill(" ".join(sorted([word for word in common if word not in derived][:_COUNT])), 120))


if __name__ == "__main__":
    main()
