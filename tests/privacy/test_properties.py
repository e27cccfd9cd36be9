"""Restoring undoes cloaking, whatever the text and however it is cut."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamtap.config.privacy import Privacy
from seamtap.privacy.cloaker import Cloaker
from seamtap.privacy.known import KnownValues
from seamtap.privacy.placeholders import placeholders_in
from seamtap.privacy.restore import Restorer
from seamtap.privacy.text import Text
from seamtap.store.vault import Entry

from .planted import password, private_key, vendor_token

SECRET, TOKEN, (KEY, _) = password(), vendor_token(), private_key()
FRAGMENTS = [
    *(SECRET, TOKEN, KEY, "password=", "Falcon's (nest)", "kim@harbour-mail.net", "4111 1111 1111 1111", "T-12"),
    *("PII_", "pii\\_", "P", "II", "SECRET_", "TEXT_", "_", "123456", "123456789012", "\\", "\\n", "\ud83d", "\n", '"'),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=6) | st.none(), max_size=14)


@pytest.fixture(scope="module")
def cloaker(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAMTAP_HOME", str(tmp_path_factory.mktemp("home")))
        cloaker = Cloaker(Privacy(terms=["Falcon's (nest)"], patterns={"pii_ticket_2": r"T-\d+"}))
        cloaker.cloak([Text(f"password={SECRET}")])
        yield cloaker


@settings(max_examples=600)
@given(texts, st.lists(st.integers(1, 9), min_size=1))
def test_restoring_undoes_cloaking(cloaker, fragments, sizes):
    issued = cloaker.cloak([Text(SECRET)]).texts[0]
    text = "".join(issued if each is None else each for each in fragments)
    (cloaked,) = cloaker.cloak([Text(text, "tool_result")]).texts
    restorer = Restorer(cloaker, lambda: placeholders_in(cloaked.encode(errors="replace")), sent_only=True)
    assert SECRET not in cloaked and restorer.garbled(cloaked) is None
    assert restorer.restore(cloaked) == text
    stream, out, rest = restorer.stream(), "", cloaked
    while rest:
        sizes = [*sizes[1:], sizes[0]]
        out, rest = out + stream.feed(rest[: sizes[0]]), rest[sizes[0] :]
    assert out + stream.flush() == text


@settings(max_examples=200)
@given(texts)
def test_what_quoting_depends_on_stays_visible(cloaker, fragments):
    text = "".join(filter(None, fragments))
    marks = re.compile(r"""["'`\\\r\n$;&|<>()]""")
    assert marks.findall(cloaker.cloak([Text(text)]).texts[0]) == marks.findall(text)


@pytest.mark.parametrize(("text", "held"), [("a stop", "p"), ("see PII_SECRET_12", "PII_SECRET_12"), ("PII is ", "")])
def test_only_what_could_become_a_placeholder_is_held_back(cloaker, text, held):
    stream = Restorer(cloaker, None).stream()
    assert (stream.feed(text), stream.flush()) == (text.removesuffix(held), held)


@pytest.mark.parametrize("before", range(2**16 - 24, 2**16 + 4, 3))
def test_a_known_value_is_found_once_where_a_long_text_is_cut(before):
    known, value = KnownValues(), "Kx9-made-up-value-77"
    known.add([Entry(value, "secret")])
    assert [found[:2] for found in known.find("é" * before + value + " end")] == [(before, before + len(value))]


@given(st.lists(st.lists(st.sampled_from([SECRET, SECRET[:5], SECRET[5:], "kim", "é", "\0", " "])).map("".join)))
@settings(derandomize=True, deadline=None)
def test_searching_many_texts_finds_what_searching_each_does(texts):
    known = KnownValues()
    known.add([Entry(SECRET, "secret"), Entry("kim", "term")])
    assert known.find_in_each(texts) == [known.find(text) for text in texts]
