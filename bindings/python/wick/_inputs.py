"""Turns what a caller passes into what the native module reads. Nothing is converted with a loss."""

import math
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from wick import _native
from wick._arguments import name_bytes
from wick._errors import InvalidArgumentError
from wick._values import ValueInfo

_NUMPY_DTYPES = {np.dtype(code).name for code in "?bhiqBHIQefdFD"}


def torch_of(value: object) -> Any:
    """The module torch if the value is one of its tensors, and else None. This never imports it."""
    torch = sys.modules.get("torch")
    return torch if torch is not None and isinstance(value, torch.Tensor) else None


def check_plain(tensor: Any, torch: Any, what: str) -> None:
    """Refuses a torch tensor whose memory does not hold its elements."""
    if not tensor.is_cpu:
        raise InvalidArgumentError(f"{what} is on the device '{tensor.device}'.\nMove it with .cpu().")
    kind = type(tensor)
    is_wrapper = kind is not torch.Tensor and kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if is_wrapper or tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise InvalidArgumentError(
            f"{what} is a sparse, nested, quantized or wrapped tensor.\nPass a plain, dense one."
        )


class Slot:
    """An input or a state buffer, which takes the caller's values for it."""

    def __init__(self, info: ValueInfo, what: str) -> None:
        self._info = info
        self._what = what
        self._dtype = np.dtype(info.dtype) if info.dtype in _NUMPY_DTYPES else None
        sizes = [size for size in info.shape or () if size != 1]
        self._may_have_one_element = len(sizes) <= info.dynamic
        self._rank = len(info.shape or ())

    def convert(self, value: Any) -> object:
        if self._info.dtype is None:
            return self._scalar(value)
        if type(value) is np.ndarray and value.dtype is self._dtype and value.flags.c_contiguous:
            return value
        if torch := torch_of(value):
            return self._tensor(value, torch)
        if isinstance(value, (int, float, complex)):
            return self._number(value)
        if isinstance(value, np.generic) and isinstance(value.item(), (int, float, complex)):
            return self._number(value.item())
        if isinstance(value, np.ndarray):
            return self._array(value)
        if hasattr(value, "__dlpack__"):
            return value
        raise self._refusal(
            f"is of type {type(value).__name__}, but the model takes a tensor",
            f"Pass a NumPy array or a torch tensor, of {self._info}.",
        )

    def _refusal(self, fault: str, fix: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"{self._what} {fault}.\n{fix}")

    def _scalar(self, value: Any) -> object:
        if self._info.value is None and value is not None:
            raise self._refusal("has no value in the file, as happens to a string", "Pass None in its place.")
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int) and -(2**63) <= value < 2**63:
            return int(value)
        if isinstance(value, float):
            return float(value)
        if isinstance(value, str):
            return name_bytes(value)
        raise self._refusal(
            f"is of type {type(value).__name__}, but the export fixed it at {self._info.value!r}",
            "Pass that value.",
        )

    def _tensor(self, tensor: Any, torch: Any) -> object:
        if type(tensor) is not torch.Tensor or not tensor.is_cpu:
            check_plain(tensor, torch, self._what)
        if tensor.is_conj() or tensor.is_neg():  # DLPack would lose the sign.
            tensor = tensor.resolve_conj().resolve_neg()
        try:
            # Unlike __dlpack__(), this takes a tensor that requires a gradient, and is quicker.
            return torch.to_dlpack(tensor)
        except (BufferError, RuntimeError):
            check_plain(tensor, torch, self._what)
            raise

    def _array(self, array: npt.NDArray[Any]) -> object:
        if type(array) is not np.ndarray and np.ma.is_masked(array):
            raise self._refusal("has masked elements", "Give them values with .filled().")
        array = np.asarray(array)
        given, wanted = array.dtype.name, self._info.dtype
        if given != wanted and (given, wanted) != ("float32", "bfloat16"):
            fix = "Pass a torch tensor of that dtype." if self._dtype is None else f"Convert it to {wanted}."
            raise self._refusal(f"has dtype {given}, but the model takes {wanted}", fix)
        # DLPack has no byte order, and counts strides in elements.
        if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
            array = array.astype(array.dtype.newbyteorder("="), order="C")
        if wanted != "bfloat16":
            return array
        if given == "bfloat16":  # That of ml_dtypes.
            return _native.bfloat16_from_bits(array.view(np.uint16))
        bits = array.view(np.uint32)
        if np.any(bits & 0xFFFF):
            raise self._refusal(
                "has float32 elements that would have to be rounded, as the model takes bfloat16",
                "Pass a torch tensor of that dtype.",
            )
        return _native.bfloat16_from_bits(np.asarray(bits >> 16).astype(np.uint16))

    def _number(self, number: complex) -> object:
        if not self._may_have_one_element:
            raise self._refusal(
                "is a number, but the model takes a tensor of more than one element",
                f"Pass an array of {self._info}.",
            )
        dtype = np.dtype(np.float32) if self._dtype is None else self._dtype
        if not _holds(dtype, number):
            raise self._refusal(
                f"is {number}, which {self._info.dtype} cannot hold without loss",
                f"Convert it yourself, and pass an array of {self._info}.",
            )
        array = np.array(number if dtype.kind == "c" else number.real, dtype, ndmin=self._rank)
        return array if self._dtype is not None else self._array(array)


def _holds(dtype: np.dtype[Any], number: complex) -> bool:
    if dtype.kind == "c":
        return all(_holds(np.finfo(dtype).dtype, part) for part in (number.real, number.imag))
    if number.imag != 0:
        return False
    real = number.real
    if dtype.kind == "b":
        return real in (0, 1)
    if dtype.kind != "f":
        return real % 1 == 0 and np.iinfo(dtype).min <= real <= np.iinfo(dtype).max
    if isinstance(real, float) and not math.isfinite(real):
        return True
    if abs(real) > float(np.finfo(dtype).max):
        return False
    # No binary float is exactly 0.7, so it is enough that every digit is kept.
    rounded = dtype.type(real)
    return float(rounded) == real or (isinstance(real, float) and float(str(rounded)) == real)
