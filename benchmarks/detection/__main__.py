"""Prints recall, precision, false hits and speed."""

import argparse
import os
import platform
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.detection import applications, false_hits, personal, planted, speed
from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Detector

_PARTS = ("secrets", "personal", "applications", "speed")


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


def print_false_hits(names: list[str], peer: Path | None, show: bool) -> None:
    searches = {"seamtap": false_hits.hidden_by_seamtap}
    searches["seamtap, no file names"] = partial(false_hits.hidden_by_seamtap, with_source=False)
    if peer:
        searches["llm-redact-proxy"] = partial(false_hits.hidden_by_llm_redact, python=peer)
    print(f"\n{'Real applications':44}{'MB':>9}{'hidden':>9}{'false':>9}{'a MB':>9}")
    for name, view in product(names, (false_hits.read, false_hits.grepped)):
        size, hidden, false = 0.0, Counter[str](), Counter[str]()
        for application in applications.SETS[name]:
            texts = view(applications.files_of(application))
            size += sum(len(text.value) for text in texts) / 1e6
            for who, place in ((who, place) for who, search in searches.items() for place in search(texts)):
                hidden[who], false[who] = hidden[who] + 1, false[who] + place.is_false
                if show and place.is_false:
                    print(f"  {who}: {false_hits.digest(place.value)} {place.value!r} in {place.line!r}")
        for who in searches:
            label = f"{name}, {view.__name__}: {who}"
            print(f"{label:44}{size:9.1f}{hidden[who]:9}{false[who]:9}{false[who] / size:9.2f}", flush=True)


def print_speed(detector: Detector) -> None:
    print(f"\n{'Speed':28}{'MB/s':>9}{'1 MB, ms':>10}{'10 MB / 1 MB':>14}{'longest stall, ms':>19}")
    for name, at_one, at_ten, stall in speed.timings(detector):
        print(f"{name:28}{1000 / at_one:9.1f}{at_one:10.0f}{at_ten / at_one:14.1f}{stall:19.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection", description="Measure the detectors.")
    parser.add_argument("--only", choices=_PARTS, action="append", help="only this part; may be repeated")
    parser.add_argument("--personal", type=Path, metavar="FILE", help="labelled sentences, one JSON object a line")
    parser.add_argument("--set", choices=applications.SETS, action="append", help="only these applications")
    parser.add_argument("--peer", type=Path, metavar="PYTHON", help="a Python that has llm-redact-proxy")
    parser.add_argument("--show", action="store_true", help="print each false hit")
    args = parser.parse_args()
    if missing := [path for path in (args.personal, args.peer) if path and not path.exists()]:
        parser.error(f"{missing[0]} does not exist")
    parts = args.only or _PARTS
    detector = Detector(Privacy())
    detector.warm()
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    if "secrets" in parts:
        print_secrets(detector)
    if "personal" in parts and args.personal:
        print_personal(detector, args.personal)
    if "applications" in parts:
        print_false_hits(args.set or list(applications.SETS), args.peer, args.show)
    if "speed" in parts:
        print_speed(detector)


if __name__ == "__main__":
    main()
