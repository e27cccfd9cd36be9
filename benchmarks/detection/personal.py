"""Recall and precision on labelled sentences: one JSON object a line, with `text` and `spans`."""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from seamtap.privacy.detect import Detector

_KINDS = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "ssn",
}


class Score(NamedTuple):
    labelled: int
    recall: float
    precision: float


def score(detector: Detector, path: Path) -> dict[str, Score]:
    """A finding is right if its kind, start and end are all the label's."""
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    labelled, found, right = Counter[str](), Counter[str](), Counter[str]()
    for record, findings in zip(records, detector.find([record["text"] for record in records]), strict=True):
        labels = {
            (span["start"], span["end"], _KINDS[span["kind"]]) for span in record["spans"] if span["kind"] in _KINDS
        }
        labelled.update(kind for _, _, kind in labels)
        found.update(finding.kind for finding in findings)
        right.update(kind for _, _, kind in labels.intersection(finding[:3] for finding in findings))
    return {
        kind: Score(labelled[kind], right[kind] / max(labelled[kind], 1), right[kind] / max(found[kind], 1))
        for kind in _KINDS.values()
    }
