"""Finds the bugs in CUDA kernels, and labels failed kernels with their root cause.

Only the standard library is imported here. The modules that call PyTorch run in processes that
the binary starts.
"""

from cutriage.client import Client
from cutriage.results import (
    CutriageError,
    Edit,
    Element,
    Finding,
    Fix,
    Label,
    LintResult,
    OtherCause,
    RelatedLine,
)

_shared = Client()
lint = _shared.lint
lint_async = _shared.lint_async
triage = _shared.triage
triage_async = _shared.triage_async

__all__ = [
    "Client",
    "CutriageError",
    "Edit",
    "Element",
    "Finding",
    "Fix",
    "Label",
    "LintResult",
    "OtherCause",
    "RelatedLine",
    "lint",
    "lint_async",
    "triage",
    "triage_async",
]
