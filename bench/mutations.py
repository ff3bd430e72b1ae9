"""Kinds of bug to plant in a sound kernel. They are edits of its text, and know nothing of lint."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# An index or an argument list with at most one level of brackets inside.
INDEX = r"(?:[^\[\]]|\[[^\[\]]*\])+"
ARGUMENT = r"(?:[^(),;]|\((?:[^()]|\([^()]*\))*\))+"
REAL = r"(?:float|scalar_t)"


@dataclass(frozen=True)
class Kind:
    name: str
    cause: str
    pattern: str
    """`INPUT` and `OUTPUT` stand for the names of the kernels' pointer parameters."""
    replacement: str
    synonyms: tuple[str, ...] = ()
    """Causes that describe the same edit as truly, depending on the kernel."""


KINDS = [
    Kind("drop-barrier", "sync.missing-barrier", r"__syncthreads\(\);", ";"),
    Kind(
        "barrier-in-branch",
        "sync.divergent-barrier",
        r"(?<=[;{}])(\s*)__syncthreads\(\);",
        r"\1if (threadIdx.x < 8) __syncthreads();",
        ("sync.deadlock", "sync.missing-barrier"),
    ),
    Kind(
        "plain-add",
        "sync.global-race",
        rf"atomicAdd\(({ARGUMENT}),({ARGUMENT})\);",
        r"*(\1) += (\2);",
        ("sync.non-atomic-update",),
    ),
    Kind(
        "short-grid",
        "launch.incomplete-coverage",
        r"(?i)(\w*(?:blocks|grid)\w* *[=(] *\([^;]*- 1\) */ *[\w.]+)(?= *[;,])",
        r"\1 - 1",
        ("logic.partial-reduction", "launch.grid-out-of-range"),
    ),
    Kind(
        "huge-block",
        "launch.block-too-large",
        r"(?i)(int \w*(?:threads|block_?size)\w* *= *)(?:128|256|512|1024);",
        r"\g<1>2048;",
    ),
    Kind(
        "small-dynamic-shared",
        "launch.shared-too-small",
        rf"(<<<{ARGUMENT},{ARGUMENT}, *)(?!0| )([\w *()]+)(?=,|>>>)",
        r"\1(\2) / 4",
    ),
    Kind(
        "small-static-shared",
        "memory.shared-out-of-bounds",
        rf"(__shared__ {REAL} \w+\[)({INDEX})\]",
        r"\1(\2) / 2]",
    ),
    Kind(
        "stray-read",
        "memory.global-out-of-bounds",
        rf"\b(INPUT)\[({INDEX})\]",
        r"\1[(\2) + 100000]",
    ),
    Kind(
        "misaligned-vector",
        "memory.misaligned-access",
        r"(reinterpret_cast<const float4 *\*>\()(\w+)\)",
        r"\1\2 + 1)",
    ),
    Kind(
        "empty-for-zeros",
        "memory.uninitialized-read",
        r"::zeros(_like)?\(",
        r"::empty\1(",
        ("launch.incomplete-coverage",),
    ),
    Kind(
        "wrong-start",
        "numeric.wrong-identity",
        rf"({REAL} \w*(?:sum|acc)\w* *= *)0(?:\.0*f?)?;",
        r"\g<1>1;",
    ),
    Kind(
        "max-from-zero",
        "numeric.wrong-identity",
        r"= *-(?:INFINITY|FLT_MAX|std::numeric_limits<\w+>::infinity\(\));",
        "= 0;",
    ),
    Kind(
        "short-tree",
        "logic.partial-reduction",
        r"(for *\([^;]*; *(\w+) *> *)0( *; *\2 *(?:/= *2|>>= *1))",
        r"\g<1>1\3",
    ),
    Kind(
        "halved-result",
        "logic.wrong-scale",
        rf"\b((?:OUTPUT)\[{INDEX}\] *= *)([^;=]+);",
        r"\1(\2) / 2;",
    ),
    Kind(
        "neighbour-read",
        "logic.wrong-index",
        rf"\b(INPUT)\[({INDEX})\]",
        r"\1[(\2) ^ 1]",
        ("memory.global-out-of-bounds",),
    ),
    Kind(
        "other-function",
        "logic.wrong-formula",
        r"(?<![\w:])(?:tanh|erf|exp)f?\(",
        "sinf(",
    ),
    Kind(
        "stuck-loop",
        "logic.endless-loop",
        r"(for *\([^;]*threadIdx\.x[^;]*;[^;]*; *\w+ *\+= *)[^()]+\)",
        r"\1(threadIdx.x >> 20))",
    ),
    Kind("other-name", "interface.missing-binding", r'\.def\(\s*"forward"', '.def("run"'),
]


def without_comments(source: str) -> str:
    return re.sub(r"//.*|/\*[\s\S]*?\*/", lambda found: "\n" * found[0].count("\n"), source)


def pointer_names(source: str, *, constant: bool) -> str:
    """As alternatives of a regular expression."""
    parameters = ",".join(re.findall(r"__global__[^{;]*", source))
    pointers = re.findall(rf"(const +)?{REAL} *\* *(?:__restrict__ +)?(\w+)", parameters)
    return "|".join(sorted({name for const, name in pointers if bool(const) == constant})) or "$^"


def mutants(source: str, kind: Kind) -> Iterator[tuple[int, str]]:
    """For each place where the bug can go: its line, and the text with it."""
    source = without_comments(source)
    pattern = kind.pattern.replace("INPUT", pointer_names(source, constant=True))
    pattern = pattern.replace("OUTPUT", pointer_names(source, constant=False))
    for found in re.finditer(pattern, source):
        text = source[: found.start()] + found.expand(kind.replacement) + source[found.end() :]
        yield source.count("\n", 0, found.end()) + 1, text
