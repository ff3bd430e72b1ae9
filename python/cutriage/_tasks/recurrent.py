"""Works out the shapes of a recurrent layer from one step of its sequence."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from cutriage._tasks.trace import Trace

LAYERS = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)


class OneStep(TorchFunctionMode):
    """`trace` is told what the whole sequence would cost on data."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # The form for a packed sequence has its weights in the place of `has_biases`.
        if func not in LAYERS or kwargs or not args[0].is_meta or not isinstance(args[3], bool):
            return func(*args, **(kwargs or {}))
        time = int(args[-1])  # batch_first
        length = args[0].shape[time]
        with self.trace.repeated(length):
            output, *states = func(args[0].narrow(time, 0, 1), *args[1:])
        sizes = list(output.shape)
        sizes[time] = length
        return output.new_empty(sizes), *states
