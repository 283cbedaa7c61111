"""PT2E's int8 models, as ExecuTorch's users make them in any release, for tests and benchmarks."""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import torch


def first_of(*names: str) -> Any:
    """The first of these modules that exists. The later names are those of older releases."""
    for name in names[:-1]:
        with suppress(ImportError):
            return import_module(name)
    return import_module(names[-1])


# The second registers the quantized out variants, and in older releases needs the first's symbols.
import_module("executorch.extension.pybindings.portable_lib")
import_module("executorch.kernels.quantized")
xnnpack_quantizer = first_of(
    "executorch.backends.xnnpack.quantizer.xnnpack_quantizer",
    "torch.ao.quantization.quantizer.xnnpack_quantizer",
)
pt2e = first_of("torchao.quantization.pt2e.quantize_pt2e", "torch.ao.quantization.quantize_pt2e")
capture = getattr(torch.export, "export_for_training" if torch.__version__ < "2.8" else "export")


def quantize(
    model: torch.nn.Module, runs: Sequence[tuple[Any, ...]], dynamic_shapes: Any = None, **scheme: bool
) -> Any:
    """Calibrates on `runs`. Weights get a scale for each channel, unless `scheme` says otherwise."""
    options: dict[str, Any] = {"is_per_channel": True, **scheme}
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    quantizer.set_global(xnnpack_quantizer.get_symmetric_quantization_config(**options))
    exported = capture(model.eval(), runs[-1], dynamic_shapes=dynamic_shapes)
    observed = pt2e.prepare_pt2e(exported.module(), quantizer)
    for inputs in runs:
        observed(*inputs)
    return pt2e.convert_pt2e(observed)
