import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from benchmarks.detection import planted
from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Detector

EVERY_KIND = ["secret", "email", "phone", "card", "iban", "ssn", "ip", "user"]


def hidden(text, **settings):
    return [(kind, text[start:end]) for start, end, kind, *_ in Detector(Privacy(**settings)).find([text])[0]]


def test_kinds_choose_the_detectors():
    text = "DB_PASSWORD=walrus4711\nann@corp.io 536-90-4399 4532015112830366 10.4.7.21 /home/ann"
    assert [kind for kind, _ in hidden(text)] == ["secret", "email", "ssn", "card"]
    assert [kind for kind, _ in hidden(text, kinds=["ssn", "ip"])] == ["ssn", "ip"]
    assert hidden(text, kinds=[]) == []


def test_terms_match_whole_words_in_any_case_and_spelling():
    text = "PROJECT FALCON, project-falcon, ProjectFalconClient, project falconry, MÜLLER, 猎鹰计划, c++ team"
    found = hidden(text, terms=["Project Falcon", "Müller", "猎鹰", "C++ team"])
    assert [value for _, value in found] == [
        "PROJECT FALCON",
        "project-falcon",
        "ProjectFalcon",
        "MÜLLER",
        "猎鹰",
        "c++ team",
    ]


def test_patterns_name_their_kind_and_may_mark_the_value():
    patterns = {"ticket": r"^OPS-\d+", "badge": r"badge (?P<value>\d+)", "nothing": "z*"}
    assert hidden("OPS-12 é badge 77 OPS-13", patterns=patterns) == [("ticket", "OPS-12"), ("badge", "77")]


def test_a_bad_pattern_is_named_before_any_call(seamtap):
    result = seamtap.run("check", seamtap.write_config({"privacy": {"patterns": {"ticket": r"(?<=OPS)\d+"}}}))
    (line,) = result.stderr.splitlines()
    assert (result.returncode, '"ticket" is not valid' in line, "RE2" in line) == (1, True, True)


def test_allowed_values_stay():
    assert hidden("Ann@corp.io bob@corp.io", allow=["ann@corp.io"]) == [("email", "bob@corp.io")]


def test_placeholders_are_never_findings():
    text = "PII_EMAIL_515576424907 PII_CARD_675984103431"
    assert hidden(text, terms=["email"], patterns={"digits": r"\d+", "all": r"\S+"}) == []


def test_overlapping_findings_hide_all_of_both():
    assert hidden("ann@corp.io/inbox", patterns={"box": "io/inbox"}) == [("email", "ann@corp.io/inbox")]


def test_places_are_right_anywhere_in_a_large_text():
    token = "ghp_" + random.Random(0).randbytes(18).hex()
    text = "".join(f"é😀\ud83d {'filler ' * (n % 50)}{token} \\nDB_PASSWORD=walrus{n}\\n" for n in range(4000))
    assert [value for _, value in hidden(text)] == [value for n in range(4000) for value in (token, f"walrus{n}")]


def mangled(seed):
    rng = random.Random(seed)
    texts = [sample.text for sample in planted.samples("development", seed)]
    texts += ["+1 415 555 2671 phone:", "4532 0151 1283 0366", "a@b.co", "DE89 3704 0044 0532 0130 00", "ssn 1"] * 40
    texts += ["-----BEGIN PRIVATE KEY-----\n" + "Ab1/" * 16 + "\n-----END PRIVATE KEY-----", "/home/é 10.1.2.3"] * 40
    noise = ["", "", "\ud83d", "é", "😀", "\0", "\x01", "\n\x01\n", "\\", '"', "'", "\n", "\r", "=", "→"]
    return [
        rng.choice(texts)[: rng.randrange(90)] + rng.choice(noise) + rng.choice(texts)[rng.randrange(30) :]
        for _ in range(2000)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_text_gives_ordered_findings_whatever_it_is_batched_with(seed):
    detector, texts = Detector(Privacy(kinds=EVERY_KIND)), mangled(seed)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: detector.find([text])[0], texts))
    for text, findings, together in zip(texts, alone, detector.find(texts), strict=True):
        assert findings == together, text
        assert all(0 <= start < end <= len(text) for start, end, *_ in findings)
        assert all(first.end <= second.start for first, second in pairwise(findings))
    assert any(alone)
