"""Kinds of bug to plant in a sound kernel. They are edits of its text, and know nothing of lint."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# An index or an argument list with at most one level of brackets inside.
INDEX = r"(?:[^\[\]]|\[[^\[\]]*\])+"
ARGUMENT = r"(?:[^(),;]|\((?:[^()]|\([^()]*\))*\))+"
REAL = r"(?:float|scalar_t)"
# A statement that changes the variable `v` in place, and involves no other thread.
UPDATE = r"(?![^;]*(?:shfl|[rR]educe)) *(?:[-+*/]=|=(?=[^;]*\b(?P=v)\b))[^;{}]*;"
STATEMENT_START = r"(?<=[;{}])(?P<gap>\s*)"


def blocks_around(source: str, place: int) -> list[tuple[int, str]]:
    """Where each open brace stands, and the text that heads it."""
    blocks, last = [], 0
    for brace in re.finditer("[{}]", source[:place]):
        if brace[0] == "{":
            blocks.append((brace.start(), source[last : brace.start()]))
        elif blocks:
            blocks.pop()
        last = brace.end()
    return blocks


def anywhere(found: re.Match[str]) -> bool:
    return True


def on_device(found: re.Match[str]) -> bool:
    heads = (head for _, head in blocks_around(found.string, found.start()))
    return any(re.search(r"__(?:global|device)__[^;]*$", head) for head in heads)


def is_step(found: re.Match[str]) -> bool:
    """It changes a value once. In a loop that outlives its turn, it would be a reduction."""
    before = found.string[: found.start()]
    declarations = list(re.finditer(rf"\b{REAL} +{found['v']}\b", before))
    return (
        bool(declarations)
        and on_device(found)
        and not any(
            start > declarations[-1].start() and re.search(r"\b(?:for|while) *\(", head)
            for start, head in blocks_around(found.string, found.start())
        )
    )


def are_ordered_steps(found: re.Match[str]) -> bool:
    """Two additions or two multiplications give the same in either order."""
    operators = {found[step][len(found["v"]) :].lstrip()[0] for step in ("first", "second")}
    return is_step(found) and not (operators <= set("+-") or operators <= set("*/"))


@dataclass(frozen=True)
class Kind:
    name: str
    cause: str
    pattern: str
    """`INPUT` and `OUTPUT` stand for the names of the kernels' pointer parameters."""
    replacement: str | Callable[[re.Match[str]], str]
    synonyms: tuple[str, ...] = ()
    """Causes that describe the same edit as truly, depending on the kernel."""
    fits: Callable[[re.Match[str]], bool] = anywhere


GENERAL = [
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
    Kind("other-name", "interface.missing-binding", r'(\.def\(\s*)"forward"', r'\1"run"'),
]

# For a kernel that does several steps of its reference.
FUSED = [
    Kind(
        "drop-step",
        "logic.missing-operation",
        rf"{STATEMENT_START}(?P<v>\w+){UPDATE}",
        r"\g<gap>;",
        ("logic.ignored-parameter", "logic.wrong-scale"),
        is_step,
    ),
    Kind(
        "drop-function",
        "logic.missing-operation",
        r"(?<![\w:])(?:__)?(?:tanh|erf|log1p|sqrt)f?\(",
        "(",
        ("logic.wrong-formula",),
        on_device,
    ),
    Kind(
        "swap-steps",
        "logic.step-order",
        rf"{STATEMENT_START}(?P<first>(?P<v>\w+){UPDATE})(?P<between>\s*)(?P<second>(?P=v){UPDATE})",
        r"\g<gap>\g<second>\g<between>\g<first>",
        (),
        are_ordered_steps,
    ),
    Kind(
        "wrong-constant",
        "logic.wrong-formula",
        r"(?<![\w.])(?=[0.]*[1-9])\d+\.\d*(?=f?[^\w.])",
        lambda found: f"{float(found[0]) * 1.5:.6}",
        ("logic.wrong-scale",),
        on_device,
    ),
    Kind(
        "wrong-sign",
        "logic.wrong-formula",
        r"\+(=? *(?:__ldg\(&)?(?=\w*(?:bias|beta))(?:INPUT)\[)",
        r"-\1",
        (),
        on_device,
    ),
    Kind(
        "wrong-channel",
        "logic.wrong-index",
        r"\b(?=\w*(?:bias|beta|gamma|scale|mean|var))(INPUT)\[([a-z]\w*)\]",
        r"\1[\2 / 2]",
        (),
        on_device,
    ),
]


def to_bfloat16(value: str) -> str:
    return f"{value} = __uint_as_float((__float_as_uint({value}) + 0x8000) & 0xFFFF0000);"


def with_narrow_sums(found: re.Match[str]) -> str:
    """Rounds what a step of the tensor cores has summed, which needs no other type."""
    if fragment := found["fragment"]:
        rounding = f"for (auto &each : {fragment}.x) {to_bfloat16('each')}"
    else:
        rounding = " ".join(map(to_bfloat16, re.findall(rf'"\+f"\(({ARGUMENT})\)', found[0])))
    return f"{{ {found[0]} {rounding} }}"


def other_order(found: re.Match[str]) -> str:
    return found[1] + {"row": "col", "col": "row"}[found[2]] + "_major"


WRONG_PLACE = ("logic.wrong-index", "shape.layout", "memory.global-out-of-bounds")
WRONG_TILE = (*WRONG_PLACE, "memory.shared-out-of-bounds", "memory.uninitialized-read")

# For kernels with tensor cores or asynchronous copies.
TENSOR = [
    Kind(
        "drop-wait",
        "sync.missing-wait",
        r"cp\.async\.wait_(?:all|group +%?\d+);|__pipeline_wait_prior\([^;]*\)",
        "",
    ),
    Kind(
        "early-read",
        "sync.missing-wait",
        r'(wait_group +%0;[^;]*"n"\(|wait_group +(?=\d)|__pipeline_wait_prior\()(\d*)',
        lambda found: found[1] + (str(int(found[2]) + 1) if found[2] else "1 + "),
    ),
    Kind(
        "drop-commit",
        "sync.missing-wait",
        r"cp\.async\.commit_group;|__pipeline_commit\(\)",
        "",
    ),
    Kind("drop-stage-barrier", "sync.missing-barrier", r"__syncthreads\(\);", ";"),
    Kind(
        "short-stages",
        "memory.shared-out-of-bounds",
        r"(__shared__[^;\[]*\[\w*(?i:stage|buf)\w*)\]",
        r"\1 - 1]",
    ),
    Kind(
        "short-copy",
        "memory.partial-tile",
        r"cp\.async\.c[ag]([\w.]* \[%0\], \[%1\], )16;|(__pipeline_memcpy_async\([^;]*, *)16\);",
        lambda found: f"cp.async.ca{found[1]}8;" if found[1] else f"{found[2]}8);",
        ("memory.uninitialized-read",),
    ),
    Kind(
        "fragment-layout",
        "shape.layout",
        r"(fragment<[^;]*\b|store_matrix_sync\([^;]*\bmem_)(row|col)_major",
        other_order,
        WRONG_TILE,
    ),
    Kind(
        "ldmatrix-transpose",
        "shape.layout",
        r"(ldmatrix\.sync\.aligned\.m8n8\.x\d)(\.trans)?",
        lambda found: found[1] + ("" if found[2] else ".trans"),
        WRONG_PLACE,
    ),
    Kind(
        "swap-registers",
        "logic.wrong-index",
        r"(\}, *\{%4, *)%5(, *)%6|(\{)%8(, *)%9(?=\})",
        lambda found: f"{found[1]}%6{found[2]}%5" if found[1] else f"{{%9{found[4]}%8",
        WRONG_PLACE,
    ),
    Kind(
        "leading-dimension",
        "logic.wrong-index",
        rf"((?:load|store)_matrix_sync\({ARGUMENT},{ARGUMENT}, *)({ARGUMENT})",
        r"\1(\2) - 8",
        (*WRONG_TILE, "sync.global-race", "sync.missing-barrier", "launch.incomplete-coverage"),
    ),
    Kind(
        "drop-fill",
        "memory.uninitialized-read",
        r"(?:\w+::)*fill_fragment\([^;]*\);",
        ";",
    ),
    Kind(
        "narrow-accumulator",
        "numeric.narrow-accumulator",
        rf"(?:\w+::)*mma_sync\((?P<fragment>{ARGUMENT}),[^;]*\);"
        r'|asm +volatile *\(\s*(?="mma\.sync)(?:"[^"]*"\s*)+: *"\+f"[^;]*\);',
        with_narrow_sums,
        ("numeric.rounding",),
    ),
]

KINDS = {"general": GENERAL, "fused": FUSED, "tensor": TENSOR}


def without_comments(source: str) -> str:
    return re.sub(r"//.*|/\*[\s\S]*?\*/", lambda found: "\n" * found[0].count("\n"), source)


def pointer_names(source: str, *, constant: bool) -> str:
    """As alternatives of a regular expression."""
    parameters = ",".join(re.findall(r"__global__[^{;]*", source))
    pointers = re.findall(rf"(const +)?{REAL} *\* *(?:__restrict__ +)?(\w+)", parameters)
    return "|".join(sorted({name for const, name in pointers if bool(const) == constant})) or "$^"


def mutants(source: str, kind: Kind) -> Iterator[tuple[list[int], str]]:
    """For each place where the bug can go: the lines that it changes, and the text with it."""
    source = without_comments(source)
    pattern = kind.pattern.replace("INPUT", pointer_names(source, constant=True))
    pattern = pattern.replace("OUTPUT", pointer_names(source, constant=False))
    for found in filter(kind.fits, re.finditer(pattern, source)):
        edit = kind.replacement
        planted = edit(found) if callable(edit) else found.expand(edit)
        first = source.count("\n", 0, found.start()) + 1
        old, new = found[0].split("\n"), planted.split("\n")
        changed = [first + row for row, line in enumerate(new) if old[row : row + 1] != [line]]
        if changed:
            yield changed, source[: found.start()] + planted + source[found.end() :]
