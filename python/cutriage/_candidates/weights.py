"""Gives a candidate's model the weights of the reference, whatever it calls them."""

from collections.abc import Callable

import torch

Weights = dict[str, torch.Tensor]


def weights_of(model: torch.nn.Module) -> Weights:
    weights: Weights = dict(model.named_parameters())
    return weights | dict(model.named_buffers())


def fitted(other: torch.Tensor, own: torch.Tensor) -> torch.Tensor | None:
    """A weight in the shape of another, which may have its inputs and outputs swapped."""
    views = [other, other.transpose(0, 1)] if other.dim() > 1 else [other]
    fits = (view for view in views if view.squeeze().shape == own.squeeze().shape)
    return next((view.reshape(own.shape).to(own) for view in fits), None)


def pair_weights(theirs: Weights, ours: Weights) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Each of ours with the values that it is to get: by name, then by shape and in order."""
    pairs = []

    def pair_where(match: Callable[[str, str], bool]) -> None:
        for own in list(ours):
            for other in theirs:
                # What is trained is no running statistic, whatever its shape.
                if ours[own].requires_grad and not isinstance(theirs[other], torch.nn.Parameter):
                    continue
                if match(own, other) and (values := fitted(theirs[other], ours[own])) is not None:
                    pairs.append((ours.pop(own), values))
                    del theirs[other]
                    break

    def same_shape(own: str, other: str) -> bool:
        return ours[own].shape == theirs[other].shape

    def equal_and_out_of_step(own: str, other: str) -> bool:
        """Where one of a shape is missing, the order would give a norm's ones a bias's values."""
        mine, others = (
            sum(weight.shape == ours[own].shape for weight in side.values())
            for side in (ours, theirs)
        )
        return mine != others and ours[own].equal(theirs[other].to(ours[own]))

    pair_where(lambda own, other: same_shape(own, other) and own == other)
    pair_where(lambda own, other: same_shape(own, other) and equal_and_out_of_step(own, other))
    pair_where(same_shape)
    pair_where(lambda own, other: True)
    return pairs


def copy_weights(reference: torch.nn.Module, model: torch.nn.Module) -> bool:
    """False if that changes nothing."""
    pairs = pair_weights(weights_of(reference), weights_of(model))
    differing = [(own, values) for own, values in pairs if not own.equal(values)]
    for own, values in differing:
        own.detach().copy_(values)
    return bool(differing)
