import torch


def module_fn(x, bias):
    return x + bias


class Model(torch.nn.Module):
    def forward(self, x, bias, fn=module_fn):
        return fn(x, bias)


def get_inputs():
    return [torch.randn(64, 1000), torch.randn(1000)]


def get_init_inputs():
    return []
