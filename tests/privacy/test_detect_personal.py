from pathlib import Path

import pytest

from benchmarks.detection import personal
from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Detector

DETECTOR = Detector(Privacy(kinds=["secret", "email", "phone", "card", "iban", "ssn", "ip", "user"]))
LABELLED = Path(__file__).parents[3] / "shared" / "pii" / "presidio_synth.jsonl"


def hidden(text):
    return [(kind, text[start:end]) for start, end, kind, *_ in DETECTOR.find([text])[0]]


@pytest.mark.parametrize(
    ("kind", "marked"),
    [
        ("email", "Write to «ann.lee+shop@corp.co.uk»."),
        ("email", "Author: Ann <«ann@corp.io»>"),
        ("email", '{"log": "to:\\n«ann@corp.io»\\t"}'),
        ("email", "“«josé.o'neil@münchen.de»”"),
        ("email", "+«ann@corp.io»"),
        ("email", "https://corp.io/find?to=«ann%40corp.io»&x=1"),
        ("email", "mailto:«ann@corp.md»"),
        ("phone", "«+1 415 555 2671»"),
        ("phone", "«+442079460958»"),
        ("phone", "Ann, «(415) 555-2671», London"),
        ("phone", "Ann,«415-555-2671»,London"),
        ("phone", "«555-123-4567»"),
        ("phone", '"phone_number": "«4155552671»"'),
        ("phone", "Tel. «030 1234567»"),
        ("phone", "«020 7946 0958»"),
        ("phone", "Desk: «345.899.3560x4587»"),
        ("card", "«4532 0151 1283 0366» 123"),
        ("card", "«4532 0151 1283 0366» 12/27"),
        ("card", "ann,«4532015112830366»,12/27"),
        ("card", "«3782-822463-10005»"),
        ("card", "my card is «675984103431»"),
        ("iban", "«DE89 3704 0044 0532 0130 00»"),
        ("iban", "«BE68 5390 0754 7034» BIC GKCCBEBB"),
        ("iban", "pay «gb82west12345698765432» now"),
        ("ssn", "ann,«536-90-4399»"),
        ("ssn", '"ssn": "«536904399»"'),
        ("ip", "connect to «10.4.7.21»:5432"),
        ("ip", "from «2a00:1450:4001:82b::200e»"),
        ("user", "/home/«ann.lee»/project"),
        ("user", '"C:\\\\Users\\\\«Ann»\\\\project"'),
    ],
)
def test_found(kind, marked):
    value = marked[marked.index("«") + 1 : marked.index("»")]
    assert hidden(marked.replace("«", "").replace("»", "")) == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "ann@example.com and bob@mail.example.org",
        "git@github.com:corp/shop.git",
        "react@18.2.0 icon@2x.png getty@tty1.service",
        "+@pytest.mark.slow",
        "y = weights@inputs.transpose()",
        "ssh -p 2222 deploy@web.corp.io",
        "2026-01-04 10:57:18.123456 +0100",
        '"created": 1767524238123, "size": 4155552671',
        "0.4532015112830366",
        "4532015112830367",
        "ids: 4532015112830361, 4532015112830366, 4532015112830369",
        "3f2b8c1e-1234-4567-8901-453201511283",
        "DE89370400440532013001",
        "@@ -1234,567 +1234,568 @@",
        "x = +2147483647",
        "127.0.0.1 0.0.0.0 192.0.2.7 version 1.2.3.4 1.3.6.1.5.5",
        "/home/user/project https://corp.io/home/news",
    ],
)
def test_left_alone(text):
    assert hidden(text) == []


@pytest.mark.skipif(not LABELLED.exists(), reason="the labelled sentences are not beside the checkout")
def test_recall_and_precision_on_labelled_sentences():
    scores = personal.score(Detector(Privacy()), LABELLED)
    for kind, least in {"email": 1, "iban": 1, "ssn": 1, "card": 0.95, "phone": 0.7}.items():
        assert scores[kind].recall >= least
        assert scores[kind].precision >= 0.95
