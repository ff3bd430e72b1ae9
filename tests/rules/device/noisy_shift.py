import torch


def module_fn(x, bias):
    return x + bias + torch.rand_like(x)


class Model(torch.nn.Module):
    def forward(self, x, bias, fn=module_fn):
        return fn(x, bias)


def get_inputs():
    return [torch.randn(8, 64), torch.randn(64)]


def get_init_inputs():
    return []
