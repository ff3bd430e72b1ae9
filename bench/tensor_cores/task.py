"""The task of the sound kernels in this folder, in which the `tensor` bugs are planted."""

import torch


def module_fn(a, b):
    return a.float() @ b.float()


class Model(torch.nn.Module):
    def forward(self, a, b, fn=module_fn):
        return fn(a, b)


def get_inputs():
    return [torch.randn(64, 256).half(), torch.randn(256, 96).half()]
