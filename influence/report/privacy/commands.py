"""The values that a command line gives to variables, found by their place in it."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence

from influence.report.privacy.secrets import CREDENTIAL, PASSWORD_IN_URL

Hide = Callable[[str, str], str]  # from a variable's name and value to what is shown of the value

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*+\)|`[^`]*`"
_WORD = rf"""(?:{_SUBSTITUTION}|[^\s'"\\;&|()]|\\[^\n]|'[^']*'|"(?:{_SUBSTITUTION}|\\.|[^"\\])*+")++"""
_TOKEN = re.compile(rf"[;&|()\n]|\\\n|{_WORD}", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?=)(.*)", re.DOTALL)
_OPERATORS = frozenset(";&|()\n")
_BEFORE_COMMAND = ("{", "{{", "!", "if", "then", "elif", "else", "while", "until", "do", "time", "exec")
_SETTERS = ("env", "export", "declare", "typeset", "readonly", "local", "sudo")  # their arguments are assignments
_ASSIGNING_FLAGS = ("-x", "-e", "--env", "--export", "--setenv", "-env", "-genv")  # of MPI, Slurm and containers
_NAMING_FLAGS = ("-env", "-genv")  # MPICH takes the name and the value as two arguments
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
_RELAYS = ("ssh", "eval")  # their arguments are a command line again


def hide_in_line(line: str, hide: Hide, *, shell: bool = True) -> str:
    """The line with its own spelling, but for the hidden values and a shell's comments."""
    if shell:
        line = re.sub(_SUBSTITUTION, lambda found: _hidden_substitution(found[0], hide), line, flags=re.DOTALL)
    tokens, edits, at = [], [], 0
    while found := _TOKEN.search(line, at):
        at = found.end()
        if shell and found[0].startswith("#"):
            at = end if (end := line.find("\n", found.start())) >= 0 else len(line)
            edits.append((found.start(), at, ""))
        elif found[0] != "\\\n":
            tokens.append(found)
    words = [_unquoted(token[0]) for token in tokens]
    shown = zip(tokens, words, hide_in_words(words, hide), strict=True)
    edits += [(*token.span(), _quoted(new)) for token, old, new in shown if new != old]
    parts, at = list[str](), 0
    for start, end, text in sorted(edits):
        parts += line[at:start], text
        at = end
    return "".join([*parts, line[at:]]).rstrip()


def hide_in_words(words: Sequence[str], hide: Hide) -> Iterator[str]:
    assigning, in_shell, relayed = True, False, False
    for at, word in enumerate(words):
        earlier, before = ["", "", *words[max(at - 2, 0) : at]][-2:]
        flag, equals, value = word.partition("=")
        assignment = _ASSIGNMENT.fullmatch(word)
        if word in _OPERATORS:
            yield word
        elif (in_shell and re.fullmatch("-[a-z]*c", before)) or (relayed and " " in word and not assignment):
            yield hide_in_line(word, hide)
        elif assignment and (assigning or relayed or before in _ASSIGNING_FLAGS):
            yield _hidden_assignment(word, hide)
        elif before == "--export":
            yield _hidden_list(word, hide)
        elif equals and flag in _ASSIGNING_FLAGS:
            yield f"{flag}={_hidden_list(value, hide)}"
        elif earlier in _NAMING_FLAGS and "=" not in before:
            yield hide(before, word)
        elif equals and CREDENTIAL.search(flag):
            yield f"{flag}={hide(flag, value)}"
        elif before.startswith("-") and "=" not in before and CREDENTIAL.search(before) and not word.startswith("-"):
            yield hide(before, word)
        else:
            yield PASSWORD_IN_URL.sub(lambda found: hide("password", found[0]), word)
        name = os.path.basename(word)
        in_shell = name in _SHELLS or (in_shell and word.startswith("-"))
        relayed = name in _RELAYS or (relayed and word not in _OPERATORS)
        goes_on = bool(assignment) or word in _BEFORE_COMMAND or word.startswith("-") or before == "-u"
        assigning = word in _OPERATORS or name in _SETTERS or (assigning and goes_on)


def _hidden_substitution(text: str, hide: Hide) -> str:
    opening = "`" if text[0] == "`" else "$("
    return opening + hide_in_line(text[len(opening) : -1], hide) + text[-1]


def _hidden_assignment(word: str, hide: Hide) -> str:
    found = _ASSIGNMENT.fullmatch(word)
    return found[1] + found[2] + hide(found[1], found[3]) if found else word


def _hidden_list(text: str, hide: Hide) -> str:
    """As in `ALL,A=1,B=2`."""
    return ",".join(_hidden_assignment(item, hide) for item in re.split(r",(?=\w+=)", text))


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word)) or word
    except ValueError:  # a quote inside $( ) need not pair up with those around it
        return word


def _quoted(word: str) -> str:
    """A shell takes `NAME=value` for an assignment only if the name is not in quotes."""
    found = _ASSIGNMENT.fullmatch(word)
    return found[1] + found[2] + shlex.quote(found[3]) if found else shlex.quote(word)
