"""What translation asks of a format: to read and write requests, and to read and write replies."""

import base64
import mimetypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn

from seamtap.translate.neutral import (
    EFFORTS,
    Call,
    Content,
    Media,
    Result,
    Said,
    Settings,
    Text,
    Tool,
    Turn,
    UntranslatableError,
)
from seamtap.translate.target import Target
from seamtap.wire.format import Format
from seamtap.wire.jsonio import Json, as_list, as_object, as_text, json_text
from seamtap.wire.model import Failure, Usage
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.sse import Event

NO_OUTPUT = "(no output)"
LOST_FILE = "[seamtap: the model made an image or a file, which this harness cannot be given.]"
CACHE_MARKER = {"cache_control": {"type": "ephemeral"}}
_VENDORS_FILES = ("https://generativelanguage.googleapis.com/",)

Stop = Literal["stop", "calls", "length", "refusal"]


class Fields:
    """A request's settings. It notes which were read, so that the rest can be listed as dropped."""

    def __init__(self, values: Json, prefix: str = "") -> None:
        self._left = {name: value for name, value in values.items() if value not in (None, [], {})}
        self._prefix = prefix
        self._inner: list[Fields] = []

    def take(self, *names: str) -> Any:
        values = [self._left.pop(name, None) for name in names]
        return next((value for value in values if value is not None), None)

    def inside(self, *names: str, spelling: Callable[[Any], Json] = as_object) -> "Fields":
        self._inner.append(inner := Fields(spelling(self.take(*names)), f"{self._prefix}{names[0]}."))
        return inner

    def numbers(self, **names: str) -> Json:
        values = {neutral: self.take(own) for neutral, own in names.items()}
        return {name: value for name, value in values.items() if type(value) in (int, float)}

    def unread(self) -> list[str]:
        return [self._prefix + name for name in self._left] + [name for each in self._inner for name in each.unread()]


class Requests(ABC):
    """Reads a harness's requests in one format, and writes requests for a provider of that format."""

    longest_id: ClassVar[int] = 64
    system_field: ClassVar[str | None]  # None where the system prompt is the first message
    # Where each group of settings stands, for a request that keeps its format.
    limit_paths: ClassVar[tuple[str, ...]]
    sampling_paths: ClassVar[tuple[str, ...]]
    reasoning_paths: ClassVar[tuple[str, ...]]
    vendor_fields: ClassVar[tuple[str, ...]] = ()  # those that only the vendor's own models know

    @abstractmethod
    def read_part(self, field: str, value: Any) -> Turn: ...

    @abstractmethod
    def read_settings(self, fields: Fields, path: str) -> Settings: ...

    @abstractmethod
    def write_settings(self, settings: Settings, target: Target) -> Json: ...

    @abstractmethod
    def write_tools(self, tools: list[Tool]) -> list[Json]: ...

    @abstractmethod
    def write_system(self, texts: list[str], target: Target) -> Any: ...

    @abstractmethod
    def write_step(self, said: list[Said], target: Target) -> list[Json]:
        """Writes what a model said, as elements of the history."""

    @abstractmethod
    def write_input(self, results: list[tuple[Call, Result]], turns: list[Turn], target: Target) -> list[Json]:
        """Writes all between two steps: the results in the order of their calls, then user and system turns."""

    @abstractmethod
    def path(self, model: str, stream: bool) -> str:
        """Gives the path of a call, without the format's version."""

    def web_search(self) -> Json | None:
        """Gives the vendor's own search tool."""
        return None

    def marks_cache(self, target: Target) -> bool:
        return False

    def count_body(self, tokens: int) -> Json:
        return {"input_tokens": tokens}

    def fit_part(self, field: str, value: Any, target: Target) -> Any:
        """Fits a part to another model of its own format. None leaves the part out."""
        return value

    def needs_rebuilding(self, prompt: Prompt, target: Target) -> bool:
        """Tells whether a request must be translated although the target has its format."""
        return False


class Delta(NamedTuple):
    text: str
    is_reasoning: bool = False
    message: int = 0  # texts of different messages are set apart


class Replies(ABC):
    """Reads a provider's replies in one format."""

    def __init__(self, format: Format) -> None:
        self.format = format

    @abstractmethod
    def deltas(self, data: Json) -> Iterator[Delta]:
        """Finds the text and reasoning that an event adds."""

    @abstractmethod
    def said(self, body: Json) -> list[Said]:
        """Reads a whole reply. Its calls still have the provider's names and ids."""

    def failure(self, body: Json) -> Failure | None:
        """Finds a failure that the format reports as a way to end."""
        return None


@dataclass(slots=True)
class Problem:
    """An error on its way to the harness."""

    failure: Failure
    is_overflow: bool = False

    @property
    def openai_code(self) -> str | None:
        if self.is_overflow:
            return "context_length_exceeded"
        if self.failure.status == 429:
            return "insufficient_quota" if self.failure.is_final else "rate_limit_exceeded"
        return None


class ReplyWriter(ABC):
    """Writes one reply as a harness's stream. A whole reply is that stream assembled."""

    def __init__(self, format: Format, model: str, settings: Settings) -> None:
        self.format, self.model, self.settings = format, model, settings

    @abstractmethod
    def start(self) -> list[Event]: ...

    @abstractmethod
    def text(self, text: str) -> list[Event]: ...

    def reasoning(self, text: str) -> list[Event]:
        """Shows reasoning, in the formats whose vendor takes it back without a signature."""
        return []

    @abstractmethod
    def end(self, calls: list[tuple[Call, Tool]], stop: Stop, usage: Usage) -> list[Event]: ...

    def keep_alive(self) -> Event:
        return self.format.keep_alive

    def error_body(self, problem: Problem) -> Json:
        return self.format.error_body(problem.failure.status, problem.failure.message)

    def fail(self, problem: Problem) -> list[Event]:
        return [Event.of(self.error_body(problem))]


def cannot_cross(what: str) -> NoReturn:
    raise UntranslatableError(
        f"the conversation holds {what}, which cannot be given to this model. "
        "Use another model, or go back to before it in the conversation."
    )


def held_by_vendor(field: str) -> NoReturn:
    raise UntranslatableError(
        f"the request continues something that its usual provider holds (`{field}`), which no other can see. "
        "Have the harness send its whole history, or start a new conversation."
    )


def one_reply_only(count: Any) -> None:
    if count not in (None, 1):
        raise UntranslatableError("the request asks for several replies at once. Ask for one at a time.")


def media_at(url: str, mime: str = "", name: str = "") -> Content:
    """Reads a data: URL or a link. A file of text becomes text, which every model takes."""
    if url.startswith("data:"):
        head, _, data = url.partition(",")
        return inline_media(head[5:].partition(";")[0] or mime, data, name)
    if not url.startswith(("http://", "https://")) or url.startswith(_VENDORS_FILES):
        cannot_cross("a file that was uploaded to its usual provider")
    return Media(mimetypes.guess_type(url.partition("?")[0])[0] or mime, url=url, name=name)


def inline_media(mime: str, data: str, name: str = "") -> Content:
    data = data.replace("-", "+").replace("_", "/")  # Google's SDKs use the URL alphabet, which others refuse
    data += "=" * (-len(data) % 4) if "\n" not in data else ""
    if mime.startswith("text/") or mime == "application/json":
        try:
            return document_text(base64.b64decode(data).decode(errors="replace"), name)
        except ValueError:
            cannot_cross("a file whose base64 is damaged")
    return Media(mime.replace("image/jpg", "image/jpeg"), data, name=name)


def document_text(text: str, name: str) -> Text:
    return Text(f"{name}:\n{text}" if name else text)


def check_media(media: Media, target: Target, also_takes: bool = False) -> None:
    """Refuses all but the usual images and PDF, unless the format `also_takes` this."""
    is_image = media.mime in ("image/png", "image/jpeg", "image/gif", "image/webp")
    is_refused = target.limits.images is False if media.is_image else target.quirks.documents is False
    if is_refused or not (is_image or media.is_pdf or also_takes):
        cannot_cross(f"a file of type {media.mime[:60] or 'unknown'}")


def as_user_content(turns: list[Turn]) -> list[Content]:
    """Joins user and system turns. A system turn keeps its place, since moving it would rewrite the cached prefix."""
    return [
        marked_as_system(block.text) if turn.role == "system" and isinstance(block, Text) else block
        for turn in turns
        for block in turn.blocks
        if isinstance(block, Text | Media)
    ]


def marked_as_system(text: str) -> Text:
    return Text(f"<system>\n{text}\n</system>")


def media_of_results(results: list[tuple[Call, Result]]) -> list[Content]:
    """Gathers the files of results, for the formats in which a result holds only text."""
    content: list[Content] = []
    for number, (call, result) in enumerate(results, 1):
        if result.media:
            content += [Text(f"Returned by tool call {number} ({call.name}):"), *result.media]
    return content


def result_text(result: Result, flags_errors: bool = False) -> str:
    text = result.text or ("(the file follows)" if result.media else NO_OUTPUT)
    return f"Error: {text}" if result.failed and not flags_errors and not text.startswith("Error") else text


def arguments_of(call: Call) -> str:
    return call.arguments or json_text(call.input)


def effort_named(name: Any) -> str | None:
    name = as_text(name).lower()
    return name if name in EFFORTS else "max" if name == "ultra" else None


def strings(value: Any) -> list[str]:
    return [each for each in ([value] if isinstance(value, str) else as_list(value)) if isinstance(each, str)]


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, [], {}, "")}


def without(node: Json, *names: str) -> Json:
    return {name: value for name, value in node.items() if name not in names}
