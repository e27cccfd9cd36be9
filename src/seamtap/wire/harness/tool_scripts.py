"""Finds the tools that a script calls. Codex and pi let a model write JavaScript such as `await tools.read({path})`.

Nothing is run. An argument is read as far as it consists of string literals, and of variables that were set to one.
"""

import re
from typing import Any

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
      | \btools(?:\.|\[["'])(?P<tool>[\w$-]+)(?:["']\])?\s*\(
      | (?P<string> "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\.)*+`? )
      | (?P<name>[\w$]+) | (?P<punctuation>[(){}\[\]:=,;])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)|\$\{([\w$]+)\}", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_LONGEST_VARIABLE = 1 << 20  # a variable that doubles itself must not fill the memory


def calls_in_script(script: str) -> list[tuple[str, Any]]:
    """Returns each tool's name and its argument: text, or an object in which nested members are flattened."""
    if "tools" not in script:
        return []
    tokens = [(token.lastgroup, token[token.lastgroup]) for token in _TOKEN.finditer(script) if token.lastgroup]
    calls: list[tuple[str, dict[str, str]]] = []
    variables: dict[str, str] = {}
    fields, key, depth = variables, "", 0  # where the next string goes, and the parentheses that are open in a call
    texts = ["", *(text for _, text in tokens), ""]
    for before, (kind, text), after in zip(texts, tokens, texts[2:], strict=False):
        if kind == "tool":
            calls.append((text, fields := {}))
            key, depth = "", 1
        elif kind == "punctuation":
            depth += (text == "(") - (text == ")") if depth else 0
            if text == ";" or (not depth and fields is not variables):
                fields, key, depth = variables, "", 0
        elif after == ":" or (after == "=" and not depth):
            key = text.strip("\"'")
            if after == "=":
                variables[key] = ""
        elif kind == "string" or (text in variables and text != key):
            value = _unquoted(text, variables) if kind == "string" else variables[text]
            name = text if kind == "name" and before in "{," and after in ",}" else key
            separator = "\n" if before == "," and fields.get(name) else ""
            fields[name] = (fields.get(name, "") + separator + value)[:_LONGEST_VARIABLE]
        elif depth and text == key and text in variables:  # as in {cmd: cmd}
            fields[key] = variables[key]
    # A call with no text of its own was given an object that was built earlier.
    arguments = ((tool, given if any(given.values()) else variables) for tool, given in calls)
    return [(tool, given[""] if given.keys() == {""} else given) for tool, given in arguments]


def _unquoted(literal: str, variables: dict[str, str]) -> str:
    def meaning(found: re.Match[str]) -> str:
        if found[2]:
            return variables.get(found[2], found[0]) if literal[0] == "`" else found[0]
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPED.get(found[1], found[1])

    return _ESCAPE.sub(meaning, literal[1:].removesuffix(literal[0]))
