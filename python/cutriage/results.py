"""What `lint` and `triage` return. The fields are those of the JSON that the commands print."""

from dataclasses import dataclass, field
from typing import Any, Literal


class CutriageError(Exception):
    """No result could be given. What is wrong with a kernel is a result, and not this."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Edit:
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


@dataclass(frozen=True)
class Fix:
    message: str
    edits: tuple[Edit, ...]
    safe: bool = False
    """Whether it cannot change what a right kernel does. `lint --fix` applies only those."""


@dataclass(frozen=True)
class RelatedLine:
    """A line that helps to understand a fault on another."""

    line: int
    note: str


@dataclass(frozen=True)
class Element:
    """One value that is wrong."""

    tensor: str
    index: tuple[int, ...]
    shape: tuple[int, ...]
    got: float
    expected: float


@dataclass(frozen=True)
class OtherCause:
    """A further bug, beside the root cause."""

    cause: str
    evidence: Literal["proven", "witnessed", "suspected", "none"]
    line: int | None
    message: str
    step: str | None
    element: Element | None
    related: tuple[RelatedLine, ...]


@dataclass(frozen=True)
class Finding:
    rule: str
    cause: str
    severity: Literal["error", "warning", "note"]
    line: int
    column: int
    message: str
    witness: dict[str, int | str | list[int]]
    fix: Fix | None
    related: tuple[RelatedLine, ...] = ()
    other_callers: bool = False
    """Only a call on another stream or GPU, or of a huge size, another dtype or layout meets it."""


def _pick(kind: type, json: dict[str, Any], /, **given: Any) -> Any:
    """A newer binary may send fields that `kind` lacks."""
    return kind(**{name: json.get(name) for name in kind.__annotations__} | given)


def _fix(json: dict[str, Any]) -> Fix | None:
    if not json:
        return None
    edits = tuple(_pick(Edit, edit) for edit in json["edits"])
    return Fix(json["message"], edits, json.get("safe", False))


def _related(json: dict[str, Any]) -> tuple[RelatedLine, ...]:
    return tuple(_pick(RelatedLine, related) for related in json.get("related", ()))


def _element(json: dict[str, Any]) -> Element | None:
    if not (found := json.get("element")):
        return None
    index, shape = tuple(found["index"]), tuple(found["shape"])
    return Element(found["tensor"], index, shape, float(found["got"]), float(found["expected"]))


def _findings(json: dict[str, Any]) -> tuple[Finding, ...]:
    return tuple(
        _pick(
            Finding,
            {"other_callers": False} | found,
            fix=_fix(found["fix"]),
            related=_related(found),
        )
        for found in json["findings"]
    )


def _other_causes(json: dict[str, Any]) -> tuple[OtherCause, ...]:
    return tuple(
        _pick(OtherCause, other, element=_element(other), related=_related(other))
        for other in json.get("other_causes", ())
    )


@dataclass(frozen=True)
class LintResult:
    compiles: bool
    analysis: Literal["complete", "partial", "none"]
    reason: str | None
    """Why the analysis is not complete."""
    findings: tuple[Finding, ...]
    feedback: str
    """A few lines for a repair prompt; empty where nothing was found."""
    problem: str | None
    """A fault of the input that the result works around, such as a task that does not import."""
    json: dict[str, Any] = field(repr=False)

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def ok(self) -> bool:
        """It compiles and no error was found, which does not prove it right."""
        return self.compiles and not self.errors

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> "LintResult":
        result: LintResult = _pick(cls, json, findings=_findings(json), json=json)
        return result


_PASSES = ("passes", "passes_in_part")


def _why_no_verdict(label: dict[str, Any]) -> str | None:
    """`serve` says this itself, but a stored label does not. A test holds the two together."""
    if label["outcome"] == "not_run":
        return f"it was not run: {label['reason']}"
    if label["outcome"] in _PASSES and label.get("max_diff") is None and not label["root_cause"]:
        return "none of its values could be compared"
    return None


@dataclass(frozen=True)
class Label:
    outcome: str
    root_cause: str | None
    evidence: Literal["proven", "witnessed", "suspected", "none"]
    summary: str
    line: int | None
    device: str
    max_diff: float | None
    reason: str | None
    """Why the kernel was not run."""
    findings: tuple[Finding, ...]
    feedback: str
    """A few lines for a repair prompt; empty where nothing was found."""
    problem: str | None
    """Why this is no verdict on the kernel, or a fault of the input such as a broken task."""
    json: dict[str, Any] = field(repr=False)
    step: str | None = None
    """The step of the reference at which the kernel goes wrong."""
    element: Element | None = None
    related: tuple[RelatedLine, ...] = ()
    other_causes: tuple[OtherCause, ...] = ()

    @property
    def ok(self) -> bool:
        """Its values were compared and were right, and nothing speaks against it."""
        passes = self.outcome in _PASSES and self.max_diff is not None
        errors = [finding for finding in self.findings if finding.severity == "error"]
        return passes and self.root_cause is None and not errors

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> "Label":
        max_diff = None if json.get("max_diff") is None else float(json["max_diff"])
        given = {"max_diff": max_diff, "feedback": json.get("feedback", ""), "json": json}
        given |= {"element": _element(json), "related": _related(json)}
        given["other_causes"] = _other_causes(json)
        problem = json.get("problem") or _why_no_verdict(json)
        label: Label = _pick(cls, json, findings=_findings(json), problem=problem, **given)
        return label
