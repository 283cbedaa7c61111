"""Every dtype to every other."""

import torch

from wick_tools.record import ALL, COMPLEX, FLOATS, WIDE_UINTS, case, special, values

DTYPES = (*ALL, *WIDE_UINTS, torch.complex32, *COMPLEX)


def is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def samples(source, target):
    if not is_inexact(source):
        return special(source)
    if source.is_complex:
        return values([0, 2.5j, 3.75 - 1j, 100.5 + 7j], source)
    if is_inexact(target) or target == torch.bool:
        return torch.cat(
            [special(source), values([1e-7, 1e-40, 0.1, 65519, 65520, 1.00390625, 3e38], source)]
        )
    # C++ leaves a float that is out of an integer's range undefined, and so does PyTorch.
    return values([0, 0.9, 1.5, 2.5, 127, *([-0.9, -1.5, -128] if target.is_signed else [])], source)


for source in DTYPES:
    for target in DTYPES:
        x = samples(source, target)
        case("aten::_to_copy.out", x, False, None, reference=lambda x, *_, to=target: x.to(to), exact=True)
for source in FLOATS:
    case(
        "aten::_to_copy.out", values([-1.5, -200, 300], source), False, None, reference=lambda x, *_: x.byte()
    )
