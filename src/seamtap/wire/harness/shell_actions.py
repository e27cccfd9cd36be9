"""Splits a shell command into the programs that it runs and the files that it writes, each with the text it gets.

Nothing is run, and no input is refused: this follows what agents commonly write, and is no full shell parser.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from posixpath import basename

from seamtap.wire.harness.tool_actions import Action, patch_actions

_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*(['"\\]?)([A-Za-z_][\w-]*)['"]?""")
_HEREDOC_NUMBER = re.compile(r"\0(\d+)\0")
_DOUBLE_QUOTED = r'"(?:[^"\\$]++|\\.|\$\((?:[^()"]++|"[^"]*+")*+\)|\$)*+"'
_TOKEN = re.compile(
    rf"""\#[^\n]* | \\\n | \d?>&[\d-]
       | (?P<end> && | \|\| | [;\n] | &(?!>) ) | (?P<pipe> \|&? ) | (?P<redirect> [\d&]?>[>|]? | <<< | < )
       | (?P<word> (?: [^\s'"\\|&;<>()]++ | \\. | '[^']*+' | {_DOUBLE_QUOTED} )++ )""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(rf"'([^']*+)'|({_DOUBLE_QUOTED})", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?|\$\((?:cat |< ?)([^\s()]+)\)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SED_PATTERN = re.compile(r"(?:^|(?<=[;{\s\d]))(?:s([^\w\s\\])|(/))((?:\\.|(?!\1|\2)[^\\\n]){0,2000}+)")
_WRITE_IN_CODE = re.compile(
    r"""open\(\s*['"]([^'"\n]+)['"]\s*,\s*(?:mode=)?['"][wax]|Path\(['"]([^'"\n]+)['"]\)\.write_"""
    r"""|(?:writeFile|appendFile|File\.write)(?:Sync)?\(\s*['"]([^'"\n]+)"""
)
# They run the command that follows, some after a number.
_WRAPPERS = ("sudo", "env", "time", "command", "exec", "nohup", "timeout", "nice", "xargs", "stdbuf")
_DURATION = re.compile(r"[\d.]+[smhd]?")
_KEYWORDS = ("export", "local", "if", "then", "else", "do", "while", "!", "{")
_SHELLS, _PRINTERS, _EDITORS = ("bash", "sh", "zsh", "dash"), ("echo", "printf", "awk"), ("sed", "gsed", "perl")
_SUBCOMMAND_WORDS = {"git": 1, "hg": 1, "svn": 1, "jj": 1, "gh": 2, "glab": 2}
_OPTIONS_WITH_A_VALUE = ("-C", "-c", "-R", "--repo", "--git-dir", "--work-tree")
_LONGEST_CARRIED = 1000  # characters; a variable or a pipe repeats its text at each use
_DEEPEST = 3  # shells inside shells


@dataclass
class _Command:
    words: list[str] = field(default_factory=list)
    environment: list[str] = field(default_factory=list)
    stdin: str = ""
    files: list[str] = field(default_factory=list)  # that its output goes to


def shell_actions(tool: str, script: str, shorten: Callable[[str], str], depth: int = 0) -> Iterator[Action]:
    """Yields an action for each program, whose `command` is a name such as `git commit`, and for each written file.

    `shorten` reduces a long text to what the caller looks for in it, before a variable, a pipe or a file carries it on.
    """

    def carried(text: str) -> str:
        return text if len(text) <= _LONGEST_CARRIED else shorten(text)

    script, heredocs = _without_heredocs(script.replace("\0", ""))
    texts: dict[str, str] = {}  # of the variables and files that it has set so far
    command, redirect = _Command(), ""
    for token in _TOKEN.finditer(script + "\n\n"):
        if token.lastgroup == "redirect":
            redirect = token[0]
        elif token.lastgroup == "word":
            word = _QUOTED.sub(lambda found: found[1] or (found[2] or "")[1:-1], token[0])
            word = _VARIABLE.sub(lambda found: texts.get(found[1] or found[2], found[0]), word)
            word = _HEREDOC_NUMBER.sub(lambda found: heredocs[int(found[1])], word)
            _add_word(command, word, redirect or ("<<<" if token[0][0] == "\0" else ""), texts)
            if not command.words and (assignment := _ASSIGNMENT.fullmatch(word)):
                texts[assignment[1]] = carried(assignment[2])
            redirect = ""
        elif token.lastgroup and (command.words or command.environment or command.files):
            if command.words and command.words[0] in _SHELLS and depth < _DEEPEST:
                inner = [word for word in command.words[1:] if not word.startswith("-")]
                yield from shell_actions(tool, "\n".join([*inner, command.stdin]), shorten, depth + 1)
            else:
                yield from _actions(tool, command, texts)
            output = carried(_output(command))
            texts.update(dict.fromkeys(command.files, output))
            command = _Command(stdin=output if token.lastgroup == "pipe" else "")


def _without_heredocs(script: str) -> tuple[str, list[str]]:
    """Puts a number in the place of each here-document, whose quotes mean nothing to the shell."""
    bodies: list[str] = []
    kept, lines = [], iter(script.split("\n"))

    def take_body(opening: re.Match[str]) -> str:
        bodies.append("\n".join(takewhile(lambda line: line.strip() != opening[2], lines)))
        return f" \0{len(bodies) - 1}\0"

    for line in lines:
        kept.append(_HEREDOC.sub(take_body, line))
    return "\n".join(kept), bodies


def _add_word(command: _Command, word: str, redirect: str, texts: dict[str, str]) -> None:
    if ">" in redirect:
        command.files += [] if word.startswith("/dev/") else [word]
    elif redirect:
        command.stdin += word if redirect == "<<<" else texts.get(word, "")
    elif command.words:
        command.words.append(word)
    elif _ASSIGNMENT.fullmatch(word):
        command.environment.append(word)
    elif word not in _WRAPPERS + _KEYWORDS and not word.startswith("-") and not _DURATION.fullmatch(word):
        command.words.append(basename(word))


def _actions(tool: str, command: _Command, texts: dict[str, str]) -> Iterator[Action]:
    program, *arguments = command.words or [""]
    command.stdin += "".join(texts.get(each.rpartition("=")[2], "") for each in arguments if "." in each or "/" in each)
    given, files = "\n".join([*arguments, command.stdin]), command.files
    operands = [each for each in arguments if not each.startswith("-")]
    is_patching = program in ("apply_patch", "patch") or command.words[:2] == ["git", "apply"]
    if is_patching and (patched := patch_actions(tool, given)):
        yield from patched
    elif program == "tee":
        files += operands
    elif program.lower() in ("set-content", "add-content", "out-file"):
        files += operands
        command.stdin = given
    elif program in ("cp", "mv"):
        files += operands[-1:]
    elif program in _EDITORS and any(re.match(r"-[a-zA-Z]{0,3}i|--in-place", each) for each in arguments):
        files += [each for each in operands if each and not _SED_PATTERN.match(each)] if len(operands) > 1 else []
    elif program and not (files and program in (*_PRINTERS, "cat")):
        yield Action(tool, command=_name(command.words), text=given)
        for paths in _WRITE_IN_CODE.findall(given):
            yield Action(tool, "".join(paths), text=given)
    if program and command.environment:  # a program's environment is no part of what it publishes
        yield Action(tool, command=program, text="\n".join(command.environment))
    searched = (found[3] for each in arguments if program in _EDITORS for found in _SED_PATTERN.finditer(each))
    output, old_text = _output(command), "\n".join(searched)
    for path in files:
        yield Action(tool, path, text=output, old_text=old_text)


def _output(command: _Command) -> str:
    """Returns what a program may print of the text that it was given."""
    prints_arguments = command.words and command.words[0] in (*_PRINTERS, *_EDITORS)
    return "\n".join([*(command.words[1:] if prints_arguments else ()), command.stdin])


def _name(words: list[str]) -> str:
    plain = [word for before, word in pairwise(words) if word[:1] != "-" and before not in _OPTIONS_WITH_A_VALUE]
    return " ".join([words[0], *plain[: _SUBCOMMAND_WORDS.get(words[0], 0)]])
