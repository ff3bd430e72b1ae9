import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, features, head):
    for weight, bias in zip(features["weights"], features["biases"], strict=True):
        x = F.max_pool2d(F.relu(F.conv2d(x, weight, bias, padding=1)), 2)
    return F.linear(x.flatten(1), head[0], head[1])


class Model(nn.Module):
    def __init__(self, classes):
        super().__init__()
        layers = [nn.Conv2d(3, 6, 3), nn.Conv2d(6, 10, 3)]
        self.weights = nn.ParameterList(layer.weight for layer in layers)
        self.biases = nn.ParameterList(layer.bias for layer in layers)
        self.head = nn.ParameterList(nn.Linear(10 * 3 * 3, classes).parameters())

    def forward(self, x, fn=module_fn):
        return fn(x, {"weights": list(self.weights), "biases": list(self.biases)}, self.head)


def get_inputs():
    return [10 * torch.randn(4, 3, 12, 12)]


def get_init_inputs():
    return [5]
