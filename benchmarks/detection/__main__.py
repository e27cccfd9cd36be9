"""Prints recall, precision, false hits and speed."""

import argparse
import os
import platform
from collections import Counter
from pathlib import Path

from benchmarks.detection import personal, planted, speed
from benchmarks.detection.corpus import STANDARD_LIBRARY, texts_under
from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Detector

_PARTS = ("secrets", "personal", "source", "speed")


def print_secrets(detector: Detector) -> None:
    print(f"\n{'Planted secrets':28}{'samples':>9}{'recall':>9}{'precision':>11}{'vendor rules alone':>20}")
    for path in sorted(planted.SETS.glob("*.txt")):
        samples = [sample for seed in range(5) for sample in planted.samples(path.stem, seed)]
        texts = [sample.text for sample in samples]
        found, by_form = detector.find(texts), detector.find(texts, vendor_tokens_only=True)
        recall, alone = (
            sum(map(planted.Sample.is_hidden_by, samples, each)) / len(samples) for each in (found, by_form)
        )
        hits = [
            sample.touches(hit)
            for sample, hits in zip(samples, found, strict=True)
            for hit in hits
            if hit.kind == "secret"
        ]
        print(f"{path.stem:28}{len(samples):9}{recall:9.3f}{sum(hits) / len(hits):11.3f}{alone:20.3f}")


def print_personal(detector: Detector, path: Path) -> None:
    print(f"\n{'Personal data':28}{'labelled':>9}{'recall':>9}{'precision':>11}")
    for kind, score in personal.score(detector, path).items():
        print(f"{kind:28}{score.labelled:9}{score.recall:9.3f}{score.precision:11.3f}")


def print_source(detector: Detector, roots: list[Path]) -> None:
    print(f"\n{'Real source':28}{'MB':>9}{'hits':>9}{'a MB':>11}  not counted")
    for root in roots:
        size, hits = 0, Counter[str]()
        for _, text in texts_under(root):
            size += len(text)
            keys = detector.find([text], vendor_tokens_only=True)[0] if "PRIVATE KEY-----" in text else []
            hits.update("key" if finding in keys else finding.kind for finding in detector.find([text])[0])
        aside = f"{hits.pop('email', 0)} email addresses, {hits.pop('key', 0)} lines of private keys"
        print(f"{root.name:28}{size / 1e6:9.1f}{hits.total():9}{hits.total() / max(size, 1) * 1e6:11.2f}  {aside}")


def print_speed(detector: Detector) -> None:
    print(f"\n{'Speed':28}{'MB/s':>9}{'1 MB, ms':>10}{'10 MB / 1 MB':>14}{'longest stall, ms':>19}")
    for name, at_one, at_ten, stall in speed.timings(detector):
        print(f"{name:28}{1000 / at_one:9.1f}{at_one:10.0f}{at_ten / at_one:14.1f}{stall:19.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection", description="Measure the detectors.")
    parser.add_argument("--only", choices=_PARTS, action="append", help="only this part; may be repeated")
    parser.add_argument("--personal", type=Path, metavar="FILE", help="labelled sentences, one JSON object a line")
    parser.add_argument("--source", type=Path, action="append", default=[], metavar="PATH", help="more real source")
    args = parser.parse_args()
    if missing := [path for path in (args.personal, *args.source) if path and not path.exists()]:
        parser.error(f"{missing[0]} does not exist")
    parts = args.only or _PARTS
    detector = Detector(Privacy())
    detector.warm()
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    if "secrets" in parts:
        print_secrets(detector)
    if "personal" in parts and args.personal:
        print_personal(detector, args.personal)
    if "source" in parts:
        print_source(detector, [STANDARD_LIBRARY, *args.source])
    if "speed" in parts:
        print_speed(detector)


if __name__ == "__main__":
    main()
