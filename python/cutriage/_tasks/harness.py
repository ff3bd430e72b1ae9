"""How a harness prepares a task's models and inputs. corpus/harness.cpp has the presets."""

from typing import Any, NamedTuple


class Harness(NamedTuple):
    for_candidate: bool = False
    precision: str = ""
    """The name of the dtype to which models and inputs are cast; empty for the task's own."""
    casts: bool = False
    """Also to the task's own precision."""
    casts_integers: bool = False
    evaluates: bool = False
    weights: str = "seeded"
    """Or "copied" into the candidate's model, or "copied-strictly"."""
    sweeps: bool = False
    setting: int = 0

    @classmethod
    def of(cls, request: dict[str, Any]) -> "Harness":
        return cls(**request.get("harness", {}))

    @property
    def is_standalone(self) -> bool:
        """A candidate is a module of its own, and does not share its task's names."""
        return self.weights != "seeded"
