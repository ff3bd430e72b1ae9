import torch


def module_fn(x):
    return x.view(x.size(0), -1, 2).amax(dim=2)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.randn(16, 512)]


def get_init_inputs():
    return []
