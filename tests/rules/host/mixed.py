import torch


def module_fn(x, steps, pair, mode, flag, count, *, eps):
    return x + eps, x.argmax(1)


class Model(torch.nn.Module):
    def forward(self, x, steps, fn=module_fn):
        return fn(x, steps, (3, 5), "same", True, 7, eps=0.5)


def get_inputs():
    return [torch.randn(4, 6), torch.tensor([2, 9])]
