import dataclasses

import torch
from torch import nn


@dataclasses.dataclass
class Settings:
    depth: int = 2
    scale: float = 0.5
    dtype: torch.dtype = torch.float32


def module_fn(x, params, layers, stack, table, settings):
    for weight in layers:
        x = x @ weight
    return {"out": x * params["gain"], "rest": (x.sum(1), [x.t()])}


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.params = nn.ParameterDict(
            {"gain": torch.ones(6), "layer1_bias": torch.ones(3), "heads": 4}
        )
        self.params["blocks"] = [nn.ParameterDict({"w": torch.ones(2, 2)})]
        self.layers = nn.ParameterList([torch.ones(6, 6), torch.ones(6, 6)])
        self.stack = nn.Sequential(nn.Conv2d(3, 5, 3, stride=2, bias=False), nn.BatchNorm2d(5))

    def forward(self, x, fn=module_fn):
        return fn(x, self.params, self.layers, self.stack, {"a": x[0], "b": x[:2]}, Settings())


def get_inputs():
    return [torch.randn(4, 6)]
