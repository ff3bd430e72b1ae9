"""What is worked out from the syntax tree is what Python passes when it runs the file.

The bytes only choose among the forms below, so the programs that run here are harmless.
"""

import ast
import copy
import re
import sys
import textwrap
from typing import Any

import atheris

with atheris.instrument_imports(include=["cutriage"]):
    from cutriage._candidates.values import Walker

# A capital letter in angle brackets stands for one of the forms under that letter.
FORMS = {
    "N": ["a", "b"],
    "L": ["p", "q"],
    "T": [
        *("'x'", "' y'", "<N>", "<T> + <T>", "(<T>) * 2", "'<%s>' % (<T>)", "f'{<N>}{3:02}'"),
        *("'{}!'.format(<T>)", "'-'.join(<L>)", "(<T>).replace('x', 'z')", "(<T>).strip()"),
        *("textwrap.dedent(<T>)", "str(7 // 2)", "(<N> := <T>)"),
    ],
    "V": ["[<T>]", "<L>", "[<T>, <T>]", "<L> + <L>", "(<T>).split()"],
    "S": [
        *("<N> = <T>", "load_inline(<T>)", "load_inline(<L>)", "<L> = <V>", "<N> += <T>"),
        *("<L> += <V>", "<N>: str = <T>", "a, b = b, a", "<N> = <N> = <T>", "<L>.append(<T>)"),
        *("<L>.insert(0, <T>)", "<L>.reverse()", "<L>[:] = <V>", "del <L>[:1]", "grow(<L>)"),
        *("[load_inline(<T>) for <N> in <V>]", "(lambda <N>: load_inline(<T>))('w')"),
        *("<S>\n<S>", "if <L>:<B>", "if <L>:<B>\nelse:<B>", "for <N> in list(<V>)[:3]:<B>"),
        *("try:<B>\nfinally:<B>", "try:<B>\n  fail()\n  <N> = 'v'\nexcept KeyError:\n  <N> = <T>"),
        *("with held() as <N>:<B>", "match <T>:\n case 'x':<B>\n case <N>:<B>"),
        "def change():\n  global a, b, p, q\n  <N> = <T>\n  <L>.append('g')\nchange()",
        "def build(<N>='d'):\n  load_inline(<T>)\nbuild()",
    ],
}
OPENING = "a = 'a'\nb = 'b'\np = ['p']\nq = []\n"
PRELUDE = """
import contextlib, textwrap
def grow(items): items.append('h')
def fail(): raise KeyError
def held(): return contextlib.nullcontext('c')
"""


def expand(form: str, choices: list[int]) -> str:
    """The first form of each kind is the simplest, and is taken once the choices run out."""

    def fill(match: re.Match[str]) -> str:
        if match[1] == "B":
            return "\n" + textwrap.indent(expand("<S>", choices), "  ")
        forms = FORMS[match[1]]
        return expand(forms[choices.pop() % len(forms) if choices else 0], choices)

    return re.sub("<([A-Z])>", fill, form)


def fuzz(data: bytes) -> None:
    choices = list(data[:40])
    source = OPENING
    while choices:
        source += expand("<S>\n", choices)
    passed: list[tuple[int, Any]] = []

    def load_inline(value: Any) -> None:
        passed.append((sys._getframe(1).f_lineno, copy.copy(value)))

    names: dict[str, Any] = {"load_inline": load_inline}
    exec(PRELUDE, names)
    try:
        exec(source, names)
    except (SyntaxError, NameError):
        return
    found = {node.lineno: build for node, build in Walker(ast.parse(source)).builds.items()}
    for line, value in passed:
        assert line in found, f"the call on line {line} is missed in\n{source}"
        known = found[line].positional[0]
        assert known is None or known.plain == value, f"line {line} passes {value!r} in\n{source}"


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
