import torch


def module_fn(x, scale, bias):
    return x * scale if bias is None else x * scale + bias


class Model(torch.nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale
        self.bias = None

    def forward(self, x, fn=module_fn):
        return fn(x, self.scale, self.bias)


def get_inputs():
    return [torch.randn(1000, 1001)]


def get_init_inputs():
    return [2.5]
