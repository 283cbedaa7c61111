"""The caller's array as the place of an output."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from wick._errors import InvalidArgumentError
from wick._inputs import check_plain, torch_of
from wick._values import ValueInfo


class BoundOutput:
    def __init__(self, array: Any, info: ValueInfo, what: str) -> None:
        def refusal(fault: str) -> InvalidArgumentError:
            return InvalidArgumentError(
                f"the buffer for {what} {fault}.\n"
                f"Pass a writable NumPy array or torch tensor in C order, of {info}."
            )

        if info.shape is None:
            raise InvalidArgumentError(f"{what} is not a tensor, so it cannot be bound")
        if torch := torch_of(array):
            check_plain(array, torch, f"the buffer for {what}")
            dtype, is_contiguous = str(array.dtype).removeprefix("torch."), array.is_contiguous()
            is_writable = not (array.requires_grad or array.is_conj() or array.is_neg())
        elif isinstance(array, np.ndarray):
            dtype, is_contiguous = str(array.dtype), array.flags.c_contiguous
            is_writable = array.flags.writeable
        else:
            raise refusal(f"is of type {type(array).__name__}")
        if dtype != info.dtype:
            raise refusal(f"has dtype {dtype}")
        if not is_contiguous:
            raise refusal("is not contiguous")
        if not is_writable:
            raise refusal("may not be written to")
        if math.prod(array.shape) < (1 if info.dynamic else max(math.prod(info.shape), 1)):
            raise refusal(f"has only {math.prod(array.shape)} elements")

        self._elements = array.view(-1) if torch else np.asarray(array).reshape(-1)
        # After numpy(), torch refuses to resize the tensor, which would free this memory.
        self.memory: npt.NDArray[np.uint8] = (
            self._elements.view(torch.uint8).numpy() if torch else self._elements.view(np.uint8)
        )

    def view(self, shape: tuple[int, ...]) -> Any:
        return self._elements[: math.prod(shape)].reshape(shape)
