import torch


def module_fn(x, bias, factor):
    return x * factor if bias is None else x * factor + bias


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x, None, 2.0)


def get_inputs():
    return [torch.randn(64, 2048)]
