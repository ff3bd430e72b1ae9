import torch


def module_fn(x):
    return x.sum(dim=1)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.randn(16, 768)]


def get_init_inputs():
    return []
