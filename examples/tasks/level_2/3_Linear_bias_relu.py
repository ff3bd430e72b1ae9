import torch


def module_fn(x, weight, bias):
    return torch.relu(torch.nn.functional.linear(x, weight, bias))


class Model(torch.nn.Module):
    def __init__(self, features, outputs):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(outputs, features) / 4)
        self.bias = torch.nn.Parameter(torch.randn(outputs))

    def forward(self, x, fn=module_fn):
        return fn(x, self.weight, self.bias)


def get_inputs():
    return [torch.randn(200, 300)]


def get_init_inputs():
    return [300, 150]
