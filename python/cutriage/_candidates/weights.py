"""Gives a candidate's model the weights of the reference, whatever it calls them."""

import itertools
import operator
from collections.abc import Callable
from typing import NamedTuple

import torch

Weights = dict[str, torch.Tensor]


class Hints(NamedTuple):
    """What the shapes and values of a candidate's weights do not tell."""

    idle: frozenset[str] = frozenset()
    """The layers that its code never reads, where it has weights of its own in their place."""
    transposed: frozenset[str] = frozenset()
    """The square weights that have their inputs and outputs swapped."""


class Pair(NamedTuple):
    own: str
    other: str
    values: torch.Tensor
    """The reference's, in the candidate's shape."""
    transposed: bool


def weights_of(model: torch.nn.Module) -> Weights:
    weights: Weights = dict(model.named_parameters())
    weights |= dict(model.named_buffers())
    for prefix, module in model.named_modules():
        for name, value in vars(module).items():
            if isinstance(value, torch.Tensor) and value.is_floating_point():
                weights[f"{prefix}.{name}".lstrip(".")] = value
    return weights


def has_shape(view: torch.Tensor, own: torch.Tensor) -> bool:
    return view.squeeze().shape == own.squeeze().shape


def flattens_to(view: torch.Tensor, own: torch.Tensor) -> bool:
    whole, merged = (set(itertools.accumulate(t.shape, operator.mul)) for t in (view, own))
    return view.numel() == own.numel() and own.dim() > 1 and merged <= whole


def pair_weights(theirs: Weights, ours: Weights, hints: Hints) -> list[Pair]:
    """By name, then by shape and in order. The pairs are in the order of ours."""
    free = dict(theirs)
    pairs: dict[str, Pair] = {}

    def fitted(own: str, other: str, fits: Callable[..., bool]) -> Pair | None:
        mine, weight = ours[own], theirs[other]
        # What is trained is no running statistic, whatever its shape.
        if mine.requires_grad and not isinstance(weight, torch.nn.Parameter):
            return None
        turns = [own in hints.transposed, own not in hints.transposed][: weight.dim() or 1]
        views = [(weight.transpose(0, 1) if turn else weight, turn) for turn in turns]
        found = [
            Pair(own, other, v.reshape(mine.shape).to(mine), t) for v, t in views if fits(v, mine)
        ]
        return next(
            (pair for pair in found if mine.equal(pair.values)), found[0] if found else None
        )

    def same_shape(own: str, other: str) -> bool:
        return ours[own].shape == theirs[other].shape

    def same_name(own: str, other: str) -> bool:
        return same_shape(own, other) and own.replace(".", "_") == other.replace(".", "_")

    def equal_and_out_of_step(own: str, other: str) -> bool:
        """Where one of a shape is missing, the order would give a norm's ones a bias's values."""
        shape = ours[own].shape
        mine = sum(w.shape == shape for name, w in ours.items() if name not in pairs)
        others = sum(weight.shape == shape for weight in free.values())
        return mine != others and ours[own].equal(theirs[other].to(ours[own]))

    def has_fewer_like(own: str) -> bool:
        mine, others = (
            sum(has_shape(weight, ours[own]) for weight in side.values()) for side in (ours, theirs)
        )
        return mine < others

    passes: list[tuple[Callable[[str, str], bool], Callable[..., bool]]] = [
        (same_name, has_shape),
        (lambda own, other: own == other and has_fewer_like(own), has_shape),
        (
            lambda own, other: same_shape(own, other) and equal_and_out_of_step(own, other),
            has_shape,
        ),
        (same_shape, has_shape),
        (lambda own, other: True, has_shape),
        (lambda own, other: True, flattens_to),
    ]
    for idle, (match, fits), own in itertools.product((False, True), passes, ours):
        if own in pairs or (own.partition(".")[0] in hints.idle) != idle:
            continue
        found = (fitted(own, other, fits) for other in free if match(own, other))
        if pair := next(filter(None, found), None):
            pairs[own] = pair
            del free[pair.other]
    return [pairs[own] for own in ours if own in pairs]


def copy_weights(reference: torch.nn.Module, model: torch.nn.Module, hints: Hints) -> None:
    ours = weights_of(model)
    for pair in pair_weights(weights_of(reference), ours, hints):
        if not ours[pair.own].equal(pair.values):
            ours[pair.own].detach().copy_(pair.values)
