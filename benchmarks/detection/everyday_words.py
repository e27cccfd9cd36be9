"""Prints the detectors' everyday.txt: the words that the most files of source have.

python -m benchmarks.detection.everyday_words node_modules > src/seamtap/privacy/detect/everyday.txt
"""

import re
import sys
import textwrap
from collections import Counter
from pathlib import Path

from benchmarks.detection.corpus import STANDARD_LIBRARY, texts_under

_COUNT = 4000


def main() -> None:
    files_with: Counter[str] = Counter()
    for root in (STANDARD_LIBRARY, *map(Path, sys.argv[1:])):
        for _, text in texts_under(root):
            files_with.update({word.lower() for word in re.findall(r"\b[A-Za-z][a-z]{3,15}\b", text)})
    print(textwrap.fill(" ".join(sorted(word for word, _ in files_with.most_common(_COUNT))), 120))


if __name__ == "__main__":
    main()
