"""pi and opencode try a call again if its error holds certain words. Those are read from the installed programs."""

import mmap
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamtap.wire.harness.error_wording import unretried

from .rig import BIN, require


def patterns_of_pi():
    source = (BIN.parent / "@earendil-works/pi-ai/dist/utils/retry.js").read_text()
    listed = re.search(r"const RETRYABLE_PROVIDER_ERROR_PATTERN = \w+\(\[(.*?)\n\]\)", source, re.DOTALL)[1]
    return [text.replace("\\\\", "\\") for _, text in re.findall(r"(?m)^ +([\"'])(.*)\1,$", listed)]


def patterns_of_opencode():
    with (BIN / "opencode").open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program:
        program.seek(program.find(b"[/429|500|"))
        listed = program.read(4000).partition(b"/i]")[0].decode()
    return [each for pattern in listed[2:].split("/i,/") for each in re.split(r"\|(?![^(]*\))", pattern)]


@pytest.mark.parametrize(("client", "read"), [("pi", patterns_of_pi), ("opencode", patterns_of_opencode)])
def test_no_word_is_left_on_which_the_harness_would_try_again(client, read):
    require(client, path=BIN)
    patterns = [re.compile(pattern, re.IGNORECASE | re.ASCII) for pattern in read()]
    assert len(patterns) > 30
    missed = set()

    for pattern in patterns:

        @settings(max_examples=8, derandomize=True, deadline=None)
        @given(st.just(pattern), st.from_regex(pattern, fullmatch=True, alphabet=st.characters(codec="ascii")))
        def check(pattern, words):
            if pattern.search(unretried(f"seamtap: {words}", client)):
                missed.add(pattern.pattern)

        check()
    assert not missed, sorted(missed)
