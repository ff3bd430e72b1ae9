import torch


def module_fn(x):
    return torch.softmax(x, dim=0)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.randn(100_003)]


def get_init_inputs():
    return []
