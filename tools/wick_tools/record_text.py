"""The text of a recorded case, which test/kernels/support/case_parser.cc reads.

A line is an operator, its arguments and its options, with spaces between them:

    none  true  3  3.0  "text"     None, a bool, an int, a double, a string
    f32[2,1]{1,2}  f32[2,1]@1,0{}  a tensor, with its elements in C order; one with a fixed dim order
    i(1 2)  d(1.0)  b(true)        lists of ints, doubles and bools
    t(...)  o(...)                 lists of tensors and of optional tensors
    >X                             an out that must become X; a tensor without {} only in dtype and shape
    X>Y                            an argument that must change from X to Y
    fails="text"  rtol=0.1  atol=0.1
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

# Each dtype's name here, and its number in a program.
DTYPES = {
    torch.uint8: ("u8", 0),
    torch.int8: ("i8", 1),
    torch.int16: ("i16", 2),
    torch.int32: ("i32", 3),
    torch.int64: ("i64", 4),
    torch.float16: ("f16", 5),
    torch.float32: ("f32", 6),
    torch.float64: ("f64", 7),
    torch.complex32: ("c32", 8),
    torch.complex64: ("c64", 9),
    torch.complex128: ("c128", 10),
    torch.bool: ("bool", 11),
    torch.bfloat16: ("bf16", 15),
    torch.uint16: ("u16", 27),
    torch.uint32: ("u32", 28),
    torch.uint64: ("u64", 29),
}
ENUMS = {
    **{dtype: number for dtype, (_, number) in DTYPES.items()},
    torch.strided: 0,
    torch.sparse_coo: 1,
    torch.contiguous_format: 0,
    torch.preserve_format: 1,
    torch.channels_last: 2,
    torch.channels_last_3d: 3,
}


def float_texts(flat: torch.Tensor) -> list[str]:
    """The fewest digits that give each element back."""
    numbers = flat.tolist()
    texts = [repr(number).removesuffix(".0") for number in numbers]
    if flat.dtype == torch.float64:
        return texts
    for digits in range(9, 0, -1):
        rounded = [float(f"{number:.{digits}g}") for number in numbers]
        exact = torch.tensor(rounded, dtype=torch.float64)
        # A tie could round either way in the reader, so both neighbours must give the element too.
        fits = ((exact * (1 + 1e-9)).to(flat.dtype) == flat) & ((exact * (1 - 1e-9)).to(flat.dtype) == flat)
        for i in fits.nonzero().flatten().tolist():
            if math.isfinite(numbers[i]):
                texts[i] = min(texts[i], repr(rounded[i]).removesuffix(".0"), key=len)
    return texts


def tensor_text(tensor: torch.Tensor, elements: bool, order: Sequence[int] | None) -> str:
    text = f"{DTYPES[tensor.dtype][0]}[{','.join(map(str, tensor.shape))}]"
    if order := order or getattr(tensor, "pinned_order", None):
        text += "@" + ",".join(map(str, order))
    if not elements:
        return text
    flat = (torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor).detach().flatten()
    texts = float_texts(flat) if flat.is_floating_point() else [str(int(n)) for n in flat.tolist()]
    return text + "{" + ",".join(texts) + "}"


def list_kind(items: Sequence[Any]) -> str:
    if any(item is None for item in items):
        return "o"
    if any(isinstance(item, torch.Tensor) for item in items):
        return "t"
    if any(isinstance(item, float) for item in items):
        return "d"
    return "b" if items and all(isinstance(item, bool) for item in items) else "i"


def text_of(value: Any, elements: bool = True, order: Sequence[int] | None = None) -> str:
    if isinstance(value, torch.Tensor):
        return tensor_text(value, elements, order)
    if isinstance(value, list | tuple):
        kind = list_kind(value)
        items = [float(item) for item in value] if kind == "d" else value
        return f"{kind}({' '.join(text_of(item, elements, order) for item in items)})"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str | torch.device):
        if '"' in str(value) or "\n" in str(value):
            raise ValueError(f"a string cannot hold a double quote or a line break: {value!r}")
        return f'"{value}"'
    return str(ENUMS[value])
