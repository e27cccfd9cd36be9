"""What kind of text a file holds, by its name or, failing that, by its lines."""

import re
from enum import Enum
from functools import lru_cache

import re2


class Syntax(Enum):
    CODE = "a secret is a string literal"
    SETTINGS = "a bare word can be a secret"
    TEXT = "prose, a program's output or a mixture, where each line speaks for itself"


_CODE_FILES = (
    "c|cc|cpp|cxx|h|hh|hpp|m|mm|cs|vb|fs|go|rs|zig|java|kts?|scala|groovy|clj|swift|dart|pyi?|rb|rake|php|inc|p[lm]|lua"
    "|[cm]?[jt]sx?|vue|svelte|exs?|[eh]rl|hs|ml|r|jl|tcl|vala|proto|s?css|less|jsp|phtml|cshtml|razor|twig|haml|slim"
)
_SETTINGS_FILES = "env|envrc|(?:ba|z)?sh|ya?ml|toml|ini|cfg|cnf|conf|properties|tfvars|npmrc|service"
EXTENSIONS = f"{_CODE_FILES}|{_SETTINGS_FILES}|txt|md|rst|[ct]sv|jsonl?|xml|html?|sql|log|po|lock|eml|vcf"
# A template or a sample is read as the file that it makes.
_COPY = r"(?:\.(?:ejs|erb|j2|tmpl|in|dist|example|sample|bak|orig))*$"
_CODE_PATH = re.compile(rf"\.(?:{_CODE_FILES}){_COPY}".encode())
_SETTINGS_PATH = re.compile(rf"\.(?:{_SETTINGS_FILES}){_COPY}|(?:^|/)(?:\.env\.|dockerfile)[^/]*$".encode())
_MESSAGES_PATH = re.compile(
    rb"(?:^|/)(?:locales?|locali[sz]ations?|i18n|l10n|nls|lang(?:uage)?s?|translations?)/(?:[^/]+/){0,2}[^./][^/]*$"
    rb"|\.(?:pot?|resx|xlf|xliff|strings|arb|ftl|lang)$|(?:messages|strings|text)(?:_\w+)?\.(?:prop\w*|xml)$"
)
# Where a simple password is an illustration.
SAMPLE_PATH = re.compile(
    rb"(?i)(?:^|[/_.-])(?:readme|install|changelog|doc(?:ument)?s?|tests?|specs?|examples?|samples?)(?:$|[/_.])|\.dist$"
)
# Files that hold nothing but translations. Each repeats the others' texts, so one mistake there recurs in them all.
CATALOGUE_PATH = re.compile(rb"\.(?:pot?|xlf|xliff|arb)$")
# Only a command that prints one file, or a part of it, says what its output is.
_WORD = r"""(?:'[^']*'|"[^"$`]*"|[^\s'"|;&<>$`]+)"""
_READER = rf"(?:cat|bat|nl|head|tail|type|Get-Content)(?: [-+\d]\S*)*|(?:sed|grep|rg)(?: [-\d]\S*)* {_WORD}"
_PRINTS_FILE = re.compile(rf"\$ (?:cd {_WORD} && )?(?:{_READER}) ({_WORD})(?: \| (?:head|tail|sed|grep)(?: {_WORD})*)*")

SIGNS_OF_CODE = re2.compile(
    rb"\b(?:self|this)(?:\.|->)\w|\b(?:def|func|fn|function|sub) [\w.:]* ?\(|#(?:define|include|ifn?def) |\w := "
    rb"|\b(?:const|let|var|local|my) [$\w{\[]+ ?[=,]|\breturn\b[^\n ]* ?[$\w.]*[(;\n]|\w::\w+[;(]|[=!]==|&&\w|\w\|\|\w"
    rb"|[\n\t] *(?:import|from|class|def|struct) [\w.{]+|\)(?: ?\{|;\r?\n| =>| ->)|[\w\]] = [\w.:]+[(\[]"
    rb"|\w\):\r?\n(?:.*\t|\s{4})|\$\w+->|function\(|\b(?:const|let|var) \w+:"
    rb"|\b(?:public|private|static|final)(?: [\w<>\[\]]+){2,4} ?[=(;{]"
)
_ENTRY = re.compile(
    rb"""(?m)^(?:\S*:\d+:)?+.{0,120}?(?:[\w"'\]] *(?::|=>?) *["']?|msgid "|\w">|<value>)([^\s"'{\[(<\d].?)"""
)
_MESSAGE = re.compile(rb"[A-Z][a-z\x80-\xff]|[\xc2-\xff]")


def path_of(source: str | None) -> bytes:
    """The file that a text comes from, given `Text.source`."""
    if source and source.startswith("$ "):
        printed = _PRINTS_FILE.fullmatch(source) if len(source) < 500 else None
        source = printed[1].strip("'\"") if printed else ""
    return (source or "").replace("\\", "/").encode("utf-8", "replace")


@lru_cache(maxsize=1024)
def syntax_of(path: bytes) -> Syntax:
    is_settings, is_code = _SETTINGS_PATH.search(path.lower()), _CODE_PATH.search(path.lower())
    return Syntax.SETTINGS if is_settings else Syntax.CODE if is_code else Syntax.TEXT


def is_message(value: bytes, path: bytes, lines: bytes) -> bool:
    """Whether the value is a user interface's text, as in a translation, where most values start with a capital."""
    values = _ENTRY.findall(lines) if b" " in value or (_MESSAGE.match(value) and not value[-1:].isdigit()) else []
    is_among_messages = len(values) > 3 and sum(_MESSAGE.match(each) is not None for each in values) > 0.6 * len(values)
    return is_among_messages or bool(_MESSAGES_PATH.search(path.lower()) or re.search(rb'msgstr "|\$lang\[', lines))
