"""A robust-kbench backward task, seen as a function of what its `backward_fn` is given."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

GRADIENT_SEED = 7


def needs_gradient(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def leaves_of(arguments: tuple[Any, ...]) -> list[Any]:
    return [a.detach().requires_grad_() if needs_gradient(a) else a for a in arguments]


def is_same(given: Any, own: Any) -> bool:
    if not isinstance(own, torch.Tensor):
        return bool(given == own)
    if (given.shape, given.dtype) != (own.shape, own.dtype):
        return False
    return given.is_meta or own.is_meta or torch.equal(given, own)


class Backward:
    """The task has no reference for `backward_fn`: autograd works it out from the forward call.

    That call may have arguments which `backward_fn` does not get, so the latest one is kept.
    """

    def __init__(self, forward: Callable[..., Any], function: Any) -> None:
        self.forward = forward
        self.function = function
        self.forward_arguments: tuple[Any, ...] = ()
        self.backward_arguments: tuple[Any, ...] = ()
        self.upstream = torch.empty(0)

    def adapt(self, model: torch.nn.Module) -> torch.nn.Module:
        return Gradients(model, lambda arguments, fn: self.run(arguments, fn))  # Copies share it.

    def run(self, arguments: tuple[Any, ...], fn: Callable[..., Any]) -> tuple[Any, ...]:
        def backward_fn(*given: Any) -> Any:
            self.backward_arguments = tree_map_only(torch.Tensor, torch.Tensor.detach, given)
            return fn(*self.backward_arguments)

        with torch.enable_grad():
            output = self.function.apply(*leaves_of(arguments))
        generator = torch.Generator().manual_seed(GRADIENT_SEED)
        device = "meta" if output.is_meta else "cpu"
        self.upstream = torch.randn(output.shape, generator=generator, device=device).to(output)
        self.forward_arguments = arguments
        self.function.backward_fn = backward_fn
        try:
            # Not through autograd's engine, which would call the kernel on a thread of its own.
            with torch.no_grad():
                gradients = output.grad_fn.apply(self.upstream)
        finally:
            self.function.backward_fn = None
        gradients = gradients if isinstance(gradients, tuple) else (gradients,)
        return tuple(gradient for gradient in gradients if gradient is not None)

    def reference(self, *given: Any) -> Any:
        if not all(map(is_same, tree_leaves(given), tree_leaves(self.backward_arguments))):
            raise ValueError("the gradients are known only for the task's own call")
        device = next(a.device for a in tree_leaves(given) if torch.is_tensor(a))
        leaves = leaves_of(
            tree_map_only(torch.Tensor, lambda t: t.to(device), self.forward_arguments)
        )
        with torch.enable_grad():
            gradients = torch.autograd.grad(
                self.forward(*leaves),
                list(filter(needs_gradient, leaves)),
                self.upstream.to(device),
                materialize_grads=True,
            )
        return gradients if len(gradients) > 1 else gradients[0]


class Gradients(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, run: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.run = run

    def forward(self, *inputs: Any, fn: Callable[..., Any]) -> Any:
        return self.model(*inputs, fn=lambda *arguments: self.run(arguments, fn))
