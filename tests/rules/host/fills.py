import torch


def module_fn(x, out, factor):
    torch.mul(x[:2], factor, out=out[:2])
    out[2:] = x[2:] * factor


class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn):
        out = torch.empty_like(x)
        fn(x, out, factor=3.0)
        return out


def get_inputs():
    return [torch.randn(5, 7)]
