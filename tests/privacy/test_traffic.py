"""Replies recorded from the real services mean the same after they have been through restoring."""

import pytest
from aiohttp import web

from seamtap.wire.http.captured import read_chunks
from tests.record.test_real_traffic import FOLDERS
from tests.running import SHARED

from .planted import password


@pytest.mark.skipif(not (SHARED / "traffic").is_dir(), reason="the recorded replies are not beside this checkout")
@pytest.mark.parametrize("folder", FOLDERS)
def test_recorded_replies_keep_their_meaning(tap, upstream, folder):
    files, changed = sorted((SHARED / "traffic" / folder).iterdir()), []
    assert files
    for path in files:
        body, stream = path.read_bytes(), path.suffix == ".sse"
        kind = "text/event-stream" if stream else "application/json"
        upstream.script = lambda seen, body=body, kind=kind: web.Response(body=body, content_type=kind)
        answer = FOLDERS[folder][0].post(tap, stream, f"password={password()}")
        before, after = (read_chunks(upstream.seen[-1].endpoint, kind, "", [(0, data)]) for data in (body, answer.body))
        if (after.body, after.finished, after.failure) != (before.body, before.finished, before.failure):
            changed.append(path.name)
    assert changed == []
