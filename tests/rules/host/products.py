import torch


def module_fn(x, w, b):
    return torch.nn.functional.linear(x, w, b)


class Model(torch.nn.Module):
    def forward(self, x, w, b, fn=module_fn):
        return fn(x, w, b)


def get_inputs():
    return [torch.randn(48, 128), torch.randn(96, 128), torch.randn(96)]
