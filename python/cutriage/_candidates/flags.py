"""Sorts a candidate's compiler flags: left out as they change no verdict, passed on, or refused.

Only what a pattern here matches reaches a compiler, so no flag can name a file or a program.
"""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cutriage._candidates.machine import Machine, Refused

PLAIN = re.compile(r"[\w+.,=:-]+", re.ASCII)
ACTS = re.compile(
    r"--?(ccbin|compiler-bindir|arbin|archiver-binary|run|run-args|wrapper|fplugin.*|B.*|specs"
    r"|o|odir|output-.*|keep.*|save-temps|time|optf|options-file|M[A-Z]*|generate-\w*dep.*"
    r"|coverage|f(dump|profile|test-coverage|stack-usage|callgraph|save-opt|opt-info|device-time).*"
    r"|W[alp],.*)(=.*)?|@.*|.*[;|&$`<>].*",
    re.DOTALL,
)

# nvcc's options that take a value, by the name that is used below.
VALUED = {
    "I": "include-path isystem system-include",
    "D": "define-macro",
    "U": "undefine-macro",
    "O": "optimize",
    "l": "library",
    "L": "library-path",
    "t": "threads split-compile",
    "std": "",
    "arch": "gpu-architecture",
    "code": "gpu-code",
    "gencode": "generate-code",
    "Xcompiler": "compiler-options",
    "Xptxas": "ptxas-options",
    "Xcudafe": "",
    "Xfatbin": "",
    "diag-suppress": "",
    "maxrregcount": "",
    "ftz": "",
    "fmad": "",
    "prec-div": "",
    "prec-sqrt": "",
    "default-stream": "",
    "cudart": "",
}
NAMES = {other: name for name, others in VALUED.items() for other in [name, *others.split()]}
NVCC_IDLE = re.compile(
    r"O=[0-3]|(t|diag-suppress)=[\d,]+|[lL]=.*|cudart=\w+|Xcudafe=--diag_suppress=[\w,]+"
    r"|Xfatbin=-compress-all|[gGwv]|m64|shared|lineinfo|generate-line-info|res-usage"
    r"|resource-usage|verbose|disable-warnings|debug|device-debug|expt-relaxed-constexpr"
    r"|src-in-ptx|Wno-deprecated-[a-z-]+|allow-unsupported-compiler|forward-unknown-[a-z-]+"
)
NVCC_PASSED = re.compile(
    r"maxrregcount=\d+|(ftz|fmad|prec-div|prec-sqrt)=(true|false)|(expt-)?extended-lambda"
    r"|default-stream=(legacy|null|per-thread)|restrict|extra-device-vectorization"
)
PTXAS_IDLE = re.compile(r"-[vw]|-O3|--verbose|--?warn-[a-z-]+|-lineinfo|--disable-warnings")
PTXAS_PASSED = re.compile(
    r"-O[0-2]|(-d[ls]cm|--def-(load|store)-cache)=[a-z]{2}|--?(maxrregcount|register-usage-level)"
    r"=\d+|--?(allow-expensive-optimizations|fmad)=(true|false)"
)
# With one dash, g++ takes two of nvcc's flags for its linker's options -u and -e.
HOST_IDLE = re.compile(r"-(O[0-3gs]?|g\d?|w|W[\w=+-]*|fPIC|fpic|pipe|pthread|[ue][\w-]+|l\w+)")
HOST_PASSED = re.compile(r"-(f[a-z-]+|m[\w.=-]+|Ofast|std=[\w+]+)")
LINK_IDLE = re.compile(
    r"-L.*|-Wl,(-rpath[,=].*|--(no-)?as-needed)|-(shared|pthread|fPIC|O\d)"
    r"|-l(cudart|m|dl|pthread|stdc\+\+|c10(_cuda)?|torch(_cpu|_cuda|_python)?)"
)
LINK_PASSED = re.compile(r"-l[\w+.-]+|-fopenmp", re.ASCII)
TARGET = re.compile(r"(sm|compute)_(\d{2,3}[af]?)")


@dataclass
class Flags:
    """What the flags of one build come to."""

    machine: Machine
    folder: Path
    fast_math: bool = False
    standard: str = ""
    nvcc: list[str] = field(default_factory=list)
    host: list[str] = field(default_factory=list)
    link: list[str] = field(default_factory=list)
    cuda_macros: list[str] = field(default_factory=list)
    cpp_macros: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    unread_includes: list[str] = field(default_factory=list)
    targets: list[tuple[str, str]] = field(default_factory=list)
    """Each virtual architecture, with a code that is made of it: "sm_90", or "compute_90"."""
    errors: list[str] = field(default_factory=list)
    """What a compiler said of a flag."""

    def add_include(self, text: str) -> None:
        path = (self.folder / text).resolve()
        if any(path.is_relative_to(root) for root in self.machine.libraries) and path.is_dir():
            if path not in self.machine.libraries:
                self.includes.append(str(path))
        elif path.is_relative_to(self.folder.resolve()) and path.is_dir():
            self.includes.append(str(path))
        else:
            self.unread_includes.append(text)

    def add_for_nvcc(self, words: list[str]) -> None:
        forwards = any("-forward-unknown-" in word for word in words)
        virtual, codes = "", []
        for written, name, value in nvcc_options(words):
            option = f"{name}={value}" if name in VALUED else name
            if name == "I":
                for path in value.split(","):
                    self.add_include(path)
            elif name in ("D", "U"):
                self.cuda_macros.append(macro(f"-{name}{value}"))
            elif option == "use_fast_math":
                self.fast_math = True
            elif name == "std" and re.fullmatch(r"c\+\+(03|11|14|17|20)", value):
                # PyTorch adds its own, which then counts, unless it sees one with a single dash.
                if written.startswith("-std="):
                    self.standard = "" if value == self.machine.standard else value
            elif name == "arch" and value in ("native", "all", "all-major"):
                virtual = ""
            elif name == "arch" and (target := TARGET.fullmatch(value)):
                virtual = target[2]
                self.targets += [] if target[1] == "compute" else [(virtual, value)]
            elif name == "code" and TARGET.search(value):
                codes += [target[0] for target in TARGET.finditer(value)]
            elif name == "gencode" and (target := re.search("arch=" + TARGET.pattern, value)):
                made = TARGET.finditer(value.replace(target[0], ""))
                self.targets += [(target[2], code[0]) for code in made]
            elif name == "Xcompiler":
                self.add_for_host(re.split("[, ]+", value.strip("'\" ")), in_nvcc=True)
            elif name == "Xptxas":
                self.add_for_ptxas(re.split("[, ]+", value.strip("'\" ")))
            elif NVCC_PASSED.fullmatch(option):
                self.nvcc.append("--" + option)
            elif NVCC_IDLE.fullmatch(option):
                pass
            elif forwards:
                self.add_for_host([written], in_nvcc=True)
            else:
                self.reject(written, [self.machine.nvcc, "--dryrun", "-c", "probe.cu"])
        if virtual:
            self.targets += [(virtual, code) for code in codes or [f"compute_{virtual}"]]

    def add_for_ptxas(self, words: list[str]) -> None:
        for word in words:
            if PTXAS_PASSED.fullmatch(word):
                self.nvcc.append(f"-Xptxas={word}")
            elif not PTXAS_IDLE.fullmatch(word):
                raise refusal(word)

    def add_for_host(self, words: list[str], in_nvcc: bool = False) -> None:
        probe = [self.machine.gxx, "-###", "-c", "-xc++", os.devnull]
        rest = iter(words)
        for word in rest:
            word += next(rest, "") if word in ("-I", "-isystem", "-D", "-U") else ""
            if path := re.fullmatch("-(?:I|isystem)(.+)", word):
                self.add_include(path[1])
            elif word.startswith(("-D", "-U")):
                (self.cuda_macros if in_nvcc else self.cpp_macros).append(macro(word))
            elif word == f"-std={self.machine.standard}":
                self.host = [flag for flag in self.host if in_nvcc or not flag.startswith("-std=")]
            elif HOST_IDLE.fullmatch(word):
                pass
            elif ACTS.fullmatch(word) or not HOST_PASSED.fullmatch(word):
                self.reject(word, probe)
            elif error := complaint(word, probe):
                self.errors.append(error)
            elif in_nvcc:
                self.nvcc.append(f"-Xcompiler={word}")
            else:
                self.host.append(word)

    def add_for_linker(self, words: list[str]) -> None:
        rest = iter(words)
        for word in rest:
            word += next(rest, "") if word in ("-l", "-L") else ""
            if LINK_IDLE.fullmatch(word):
                continue
            if not LINK_PASSED.fullmatch(word):
                raise refusal(word)
            self.link.append(word)

    def reject(self, flag: str, probe: list[str]) -> None:
        """It is the candidate's fault if the compiler refuses it too."""
        harmless = PLAIN.fullmatch(flag) and not ACTS.fullmatch(flag)
        if not harmless or not (error := complaint(flag, probe)):
            raise refusal(flag)
        self.errors.append(error)


def nvcc_options(words: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each option as written, its name without dashes, and its value if it is one of VALUED."""
    rest = iter(words)
    for word in rest:
        name, sign, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            yield word, "", ""
        elif name in NAMES:
            value = value if sign else next(rest, "")
            yield f"{word.partition('=')[0]}={value}", NAMES[name], value
        elif joined := re.fullmatch(r"-([IDULlO]|t(?=\d))(.+)", word, re.DOTALL):
            is_switch = NVCC_IDLE.fullmatch(word[1:])
            yield (word, word[1:], "") if is_switch else (word, joined[1], joined[2])
        else:
            yield word, word.lstrip("-"), ""


def macro(flag: str) -> str:
    """It is given to the compiler as a line of text. PyTorch gives it to a shell."""
    if re.search(r"\$\(|`|[\r\n]", flag):
        raise refusal(flag)
    return flag


def refusal(flag: str) -> Refused:
    if ACTS.fullmatch(flag):
        return Refused(f"its flag {flag} would run a program or write a file")
    return Refused(f"cutriage does not pass its flag {flag} on to the compiler")


def complaint(flag: str, probe: list[str]) -> str:
    """What the compiler says against the flag, in a call that only prints what it would do."""
    said = subprocess.run(
        [*probe, flag], capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}
    ).stderr
    error = re.search(r"(?:nvcc fatal *|error): (.*)", said)
    if not error or re.search("argument expected|missing (argument|filename|path)", error[1]):
        return ""
    return f"{Path(probe[0]).name} refuses the flag {flag}: {error[1]}"
