"""Running the detectors on the strings of a request."""

from collections.abc import Sequence

from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.cloakpipe import CloakPipe, CloakPipeError
from seamtap.privacy.detect import Detector, Finding
from seamtap.privacy.known import find_values
from seamtap.privacy.text import Text

_LONGEST_MEMBER = 4000
_LONGEST_CLEAN, _MOST_CLEAN = 500, 5000
_KEYS_OF_PRINTED = frozenset((None, "text", "content", "output", "stdout"))
_KEYS_OF_PROSE = _KEYS_OF_PRINTED | {"description", "role", "type", "command", "input"}


class Detectors:
    """Seamtap's own, and a CloakPipe server if the user named one. Safe for several threads."""

    def __init__(self, privacy: Privacy) -> None:
        self._privacy, self._detector = privacy, Detector(privacy)
        self._server = CloakPipe(privacy.cloakpipe) if privacy.cloakpipe else None
        self._clean: set[Text] = set()  # keys, headers and settings, which come again with every call

    def warm(self) -> None:
        self._detector.warm()

    def find(self, texts: Sequence[Text], notices: list[str]) -> list[list[Finding]]:
        """Raises UserError, or adds a notice, where CloakPipe fails."""
        found: list[list[Finding]] = [[] for _ in texts]
        fresh = [(text, found[n]) for n, text in enumerate(texts) if text not in self._clean]
        for narrowly in (False, True):
            self._find_own([each for each in fresh if self._is_spared(each[0]) == narrowly], narrowly)
        if len(self._clean) > _MOST_CLEAN:
            self._clean.clear()
        self._clean.update(text for text, findings in fresh if not findings and len(text.value) < _LONGEST_CLEAN)
        if self._server:
            try:
                # It takes words for names, and a tool's name or a setting must stay as it is.
                jobs = (each for each in zip(texts, found, strict=True) if each[0].place != "setting")
                self._ask(self._server, [each for each in jobs if not self._is_spared(each[0])])
            except CloakPipeError as error:
                if self._privacy.strict:
                    advice = f'{error.advice}, or set "strict": false under "privacy" to go on without it'
                    raise UserError(f"{error}. {advice}.") from None
                notices.append(f"{error}, so only seamtap's own detectors ran.")
        return found

    def _is_spared(self, text: Text) -> bool:
        return text.place == "tool_definition" and not self._privacy.tool_definitions

    def _find_own(self, jobs: list[tuple[Text, list[Finding]]], narrowly: bool) -> None:
        # One random word alone is a secret in what a tool printed, and an id in a field. The space tells them apart.
        readings = [
            (text.value, 0, text, found) if text.key in _KEYS_OF_PRINTED else (f" {text.value}", 1, text, found)
            for text, found in jobs
        ]
        readings += [
            (f'"{text.key}": "{text.value}"', len(text.key) + 5, text, found)
            for text, found in jobs
            if text.key and not narrowly and text.key not in _KEYS_OF_PROSE and len(text.value) < _LONGEST_MEMBER
        ]
        sources = [text.source if text.source != f"$ {text.value}" else None for _, _, text, _ in readings]
        results = self._detector.find([each[0] for each in readings], narrowly, sources) if readings else []
        for (_, lead, text, found), findings in zip(readings, results, strict=True):
            shifted = (
                each._replace(start=max(0, each.start - lead), end=min(len(text.value), each.end - lead))
                for each in findings
            )
            found += [each for each in shifted if each.start < each.end]

    def _ask(self, server: CloakPipe, jobs: list[tuple[Text, list[Finding]]]) -> None:
        values = [text.value for text, _ in jobs]
        named = server.detect(values, patiently=self._privacy.strict)
        for (_, found), more in zip(jobs, find_values(named, values), strict=True):
            found += more
