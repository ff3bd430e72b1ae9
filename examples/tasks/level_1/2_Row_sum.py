import torch


def module_fn(x):
    return x.sum(dim=1, keepdim=True)


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.rand(512, 3000)]


def get_init_inputs():
    return []
