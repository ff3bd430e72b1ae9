"""Calls one kernel on its task and reports what happened. It draws no conclusion."""

import contextlib
import copy
import dataclasses
import functools
import math
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from cutriage._debugger.debug import Debugger
from cutriage._emulator.device import Cpu
from cutriage._tasks.draws import KeptDraws
from cutriage._tasks.harness import Harness
from cutriage._tasks.load import MIB, Task, Whole, load_task
from cutriage._tasks.resize import TINY_WEIGHTS, with_fewer_weights, with_smaller_setting
from cutriage._tasks.tensors import map_tensors, tensors_of
from cutriage._trials.changes import (
    Alters,
    Experiment,
    Inapplicable,
    possible_changes,
    vary,
    weight_changes,
)
from cutriage._trials.compare import Tolerance, compare, finite
from cutriage._trials.device import POISON, Host, Scale, scale_of
from cutriage._trials.library import LibraryWatch
from cutriage._trials.pattern import pattern
from cutriage._trials.reference import Copy, Reference, named_tensors
from cutriage._trials.state import GlobalState
from cutriage._trials.tf32 import convolves
from cutriage._trials.tolerance import STRICT, beyond_rounding, rounding_of, tolerance_of
from cutriage._workers.opening import load_entry, open_device
from cutriage._workers.size import task_bytes
from cutriage._workers.sources import Sources

Trial = dict[str, Any]

LONGEST_MESSAGE = 4000
# For the references of other seeds and of experiments, beside the one in use.
SPARE_BYTES = 512 * MIB
MOST_DEBUGGED_BYTES = 64 * MIB


def describe_error(error: BaseException) -> dict[str, Any]:
    return {
        "error_type": type(error).__name__,
        "error": str(error)[:LONGEST_MESSAGE],
        "arguments": vars(error).get("given", []),
        "traceback": "".join(traceback.format_tb(error.__traceback__))[-LONGEST_MESSAGE:],
    }


def task_of(trial: Trial, device: Host) -> Task:
    task = device.take(load_task(*References.key_of(trial)))
    if "candidate" not in trial:
        return task
    # Each trial and each experiment constructs the candidate's model anew.
    draws = KeptDraws(trial["spare_host_bytes"])
    return dataclasses.replace(task, weight_seed=trial["weight_seed"], drawing=draws.begin)


class References:
    """Those of one task: for each seed, and for each change of its call."""

    def __init__(self, trial: Trial, device: Host) -> None:
        self.key = self.key_of(trial)
        self.sources = Sources()
        with self.sources.watched():
            self.task = task_of(trial, device)
        self.state = GlobalState()
        self.device = device
        self.kept: dict[tuple[Any, ...], Reference] = {}
        self.refused: dict[tuple[Any, ...], str] = {}

    @staticmethod
    def key_of(trial: Trial) -> tuple[Path, Harness]:
        return Path(trial["task"]), Harness.of(trial)

    def serve(self, trial: Trial) -> bool:
        return self.key == self.key_of(trial) and not self.sources.have_changed()

    @functools.cached_property
    def tiny(self) -> "References":
        with self.sources.watched():
            task = with_fewer_weights(with_smaller_setting(load_task(*self.key)), TINY_WEIGHTS)
        other = copy.copy(self)
        other.kept = {}
        other.task = dataclasses.replace(
            task, weight_seed=self.task.weight_seed, drawing=self.task.drawing
        )
        return other

    def drawn(self, seed: int) -> Reference:
        with self.device.apart(), self.sources.watched():
            drawn = self.device.draw(self.task, seed)
        return Reference(self.task.reference, drawn, seed, self.device)

    def get(self, seed: int, scale: Scale = None) -> Reference:
        """`scale` is how the device was configured to draw."""
        return self.remember(((seed, scale),), functools.partial(self.drawn, seed))

    def varied(self, draw: tuple[int, Scale], change: Experiment, place: int) -> Reference:
        key = (draw, change, place)
        if key not in self.refused:
            try:
                return self.remember(key, lambda: vary(self.get(*draw), change, place, self.device))
            except Inapplicable as reason:
                self.refused[key] = str(reason)
        raise Inapplicable(self.refused[key])

    def remember(self, key: tuple[Any, ...], make: Callable[[], Reference]) -> Reference:
        reference = self.kept.pop(key, None)
        # The task's own reference goes last, as every kernel needs it.
        for old in sorted(self.kept, key=lambda other: len(other) == 1):
            if sum(kept.bytes for kept in self.kept.values()) > SPARE_BYTES and old != key[:1]:
                del self.kept[old]
        self.kept[key] = reference or make()
        return self.kept[key]


class Bench:
    """Keeps the last task's references between kernels."""

    def __init__(self, device: str, announce: Callable[..., None]) -> None:
        self.device = open_device(device)
        self.device.warm_up()
        self.announce = announce
        self.references: References | None = None
        self.state = GlobalState()

    def measure(self, trial: Trial) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        try:
            self.device.configure(trial)
            references = self.references_for(trial)
            references = references.tiny if trial.get("tiny") else references
            task = references.task
            seen |= {"settings": len(task.settings), "casts_integers": task.casts_integers}
            seen["changed_sizes"] = task.changed_sizes
            seen["setting"] = str(task.setting) if len(task.settings) > 1 else ""
            if Experiment.of(trial) is Experiment.COMPARE_MODELS:
                return self.compare_models(trial, task)
            reference = self.prepare(references, trial)
            seen |= {"task_bytes": reference.bytes, "reduced": reference.drawn.reduced}
            if trial["errand"]:
                self.announce(stage="open", task_bytes=reference.bytes)
                self.restore_state(seen)
                return seen
            unloaded = self.device.allocated()
            entry = load_entry(trial, task, self.device, self.announce)
            loaded = self.device.allocated()
            start = time.monotonic()
            if Experiment.of(trial) is Experiment.DEBUGGER and isinstance(self.device, Cpu):
                self.debug(Debugger(self.device), entry, reference, trial, seen)
            else:
                self.try_out(entry, reference, trial, seen)
            seen["trial_seconds"] = time.monotonic() - start
            seen["differences"] = getattr(entry, "differences", [])
            # What a kernel keeps would change the memory that the next one meets. What a
            # candidate's model keeps goes with the model.
            if self.device.allocated() > loaded:
                del entry
                seen["leaked"] = seen.get("leaked") or self.device.allocated() > unloaded
        except Inapplicable as reason:
            seen["inapplicable"] = str(reason)
        except Exception as error:
            seen |= describe_error(error)
        self.restore_state(seen)
        return seen

    def compare_models(self, trial: Trial, task: Task) -> dict[str, Any]:
        """Neither is called, so the task's inputs are not needed."""
        compare = load_entry(trial, task, self.device, self.announce)
        self.announce(stage="compare")
        seen: dict[str, Any] = {"differences": compare()}
        self.restore_state(seen)
        return seen

    def restore_state(self, seen: dict[str, Any]) -> None:
        if not (self.references or self).state.restore():
            seen["leaked"] = True

    def drop_references(self) -> None:
        self.state.restore()
        self.references = None
        self.device.release()

    def run_errand(self, trial: Trial) -> dict[str, Any]:
        if trial["errand"] == "prepare":
            return self.measure(trial)
        self.announce(stage="task")
        self.drop_references()
        if trial["errand"] == "size":
            self.announce(stage="task", task_bytes=task_bytes(*References.key_of(trial)))
            self.state.restore()
        return {}

    def references_for(self, trial: Trial) -> References:
        self.announce(stage="task")
        if self.references is None or not self.references.serve(trial):
            self.drop_references()
            self.references = References(trial, self.device)
        return self.references

    def prepare(self, references: References, trial: Trial) -> Reference:
        draw = trial["seed"], scale_of(trial)
        experiment = Experiment.of(trial)
        if experiment.alters is Alters.RUN:
            return references.get(*draw)
        self.announce(stage="change")
        return references.varied(draw, experiment, trial["argument"])

    def debug(
        self,
        debugger: Debugger,
        entry: Callable[..., Any],
        reference: Reference,
        trial: Trial,
        seen: dict[str, Any],
    ) -> None:
        if reference.bytes > MOST_DEBUGGED_BYTES:
            raise Inapplicable("the task is too large to keep each of its steps")
        with contextlib.closing(debugger):
            self.try_out(debugger.watched(entry), reference, trial, seen)
            try:
                if seen.get("elements"):
                    seen["mistake"] = debugger.find(reference, self.tolerance(reference, trial))
            except (Inapplicable, RuntimeError, TypeError, ValueError, LookupError) as error:
                seen["undebugged"] = str(error).partition("\n")[0]

    def try_out(
        self, entry: Callable[..., Any], reference: Reference, trial: Trial, seen: dict[str, Any]
    ) -> None:
        # Kept until the device is done: a kernel's side stream may still be reading them.
        held: list[Any] = []
        experiment = Experiment.of(trial)

        def function(*arguments: Any, **keywords: Any) -> Any:
            held[:] = [*arguments, *keywords.values()]
            seen["possible_changes"] = list(possible_changes(reference.function, arguments))
            seen["has_strides"] = not all(tensor.is_contiguous() for tensor in tensors_of(held))
            seen["round_sizes"] = all(n & (n - 1) == 0 for t in tensors_of(held) for n in t.shape)
            if trial["watch"]:
                own = getattr(entry, "model", torch.nn.Module())
                with LibraryWatch(named_tensors(own, held).values()) as watch:
                    result = entry(*arguments, **keywords)
                self.device.wait()
                seen["library_steps"], seen["library_did_all"] = watch.steps, watch.did_all(result)
            else:
                result = entry(*arguments, **keywords)
            if experiment is not Experiment.NO_DEVICE_SYNC:
                return result
            # A copy sees only what the caller's own stream has waited for.
            held.append(result)
            return map_tensors(result, torch.clone)

        result = given = None
        self.announce(stage="fill")
        fill = 0 if experiment is Experiment.ZEROED_MEMORY else POISON
        with self.device.filled(2 * reference.bytes + 256 * MIB, fill):
            self.announce(stage="call", task_bytes=reference.bytes)
            start = time.monotonic()
            try:
                given = reference.copy()
                result = given.call(function)
            except Exception as error:
                seen |= describe_error(error)
            seen |= self.device.finish(trial["library"])
            self.restore_state(seen)
            seen["seconds"] = time.monotonic() - start
        if seen.get("faulted") or seen.get("unsupported") or seen.get("hung"):
            return

        with self.device.apart():
            seen["scribbled"] = not reference.is_intact()
        if given is None or "error" in seen or "cuda_error" in seen:
            return
        self.announce(stage="compare")
        if seen["scribbled"]:
            again = References(trial, self.device)
            reference = self.prepare(again.tiny if trial.get("tiny") else again, trial)
            self.announce(stage="compare")
        with self.device.apart():
            self.judge(result, given, reference, trial, seen)

    def tolerance(self, reference: Reference, trial: Trial) -> Tolerance:
        tolerance = tolerance_of(trial, reference)
        if not trial["scale"]:
            return tolerance
        if trial["scale"] == "rounding" and self.references:
            plain = self.references.get(trial["seed"], scale_of(trial))
            return beyond_rounding(plain, reference, tolerance)
        scaled = reference.magnitude.scaled(tolerance)
        tighter = tolerance._replace(atol=min(tolerance.atol, scaled.atol))
        return scaled if trial["scale"] == "freely" else tighter

    def excuse_rounding(
        self, reference: Reference, tolerance: Tolerance, seen: dict[str, Any]
    ) -> None:
        """On other inputs a recurrent model, say, can blow up the last digit of any step."""
        with contextlib.suppress(Inapplicable):
            exact = vary(reference, Experiment.FLOAT64_REFERENCE, 0, self.device)
            if (seen.get("max_diff") or math.inf) <= rounding_of(reference, exact, tolerance):
                seen["inapplicable"] = "on these inputs, rounding changes the reference as much"

    def judge(
        self, result: Any, given: Copy, reference: Reference, trial: Trial, seen: dict[str, Any]
    ) -> None:
        tolerance = self.tolerance(reference, trial)
        seen |= compare(result, reference.expected, tolerance, self.device.computed)
        seen["refuses_dtype"] = "dtype" in seen and trial["tolerance"]["strict_dtype"]
        if not (trial["describe"] or trial["scale"]) or "shape" in seen:
            return
        if seen["mismatches"] and Experiment.of(trial).alters is Alters.DISTRIBUTION:
            self.excuse_rounding(reference, tolerance, seen)
        # The outcome is known, and stands even if there is no memory left to say more.
        with contextlib.suppress(RuntimeError, TypeError):
            size = reference.magnitude
            seen["typical"] = finite(size.mean) or 0
            if not trial["describe"]:
                return
            seen["random_reference"] = reference.random
            seen["finite_reference"] = finite(size.largest) is not None
            if isinstance(whole := reference.drawn.model, Whole):
                seen["keeps_statistics"] = bool(
                    reference.changes & dict(whole.named_buffers()).keys()
                )
                seen["convolves"] = convolves(whole)
                seen["possible_changes"] += weight_changes(whole.model)
            if not seen["scribbled"]:
                seen["mutated"] = sorted(given.changed() - reference.changes)
            wrong = seen["mismatches"]
            is_wide = all(
                t.element_size() >= 4 for t in [*reference.tensors] if t.is_floating_point()
            )
            if not wrong and is_wide and (seen.get("max_diff") or 0) > STRICT.atol:
                strictly = compare(result, reference.expected, STRICT, self.device.computed)
                seen["strict_mismatches"] = strictly["mismatches"]
            if not wrong and size.zeros_pass(tolerance):
                tolerance = size.scaled(tolerance)
                closer = compare(result, reference.expected, tolerance, self.device.computed)
                wrong = seen["scaled_mismatches"] = closer["mismatches"]
                seen["zeros_pass"] = True
            if wrong:
                seen["pattern"] = pattern(
                    result, reference.expected, tolerance, self.device.computed
                )
