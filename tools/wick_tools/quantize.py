"""Quantizes PyTorch models to int8 with PT2E."""

from collections.abc import Sequence
from typing import Any

import executorch.kernels.quantized  # noqa: F401  (registers the quantized out variants)
import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def quantize(
    model: torch.nn.Module, runs: Sequence[tuple[Any, ...]], dynamic_shapes: Any = None, **scheme: bool
) -> Any:
    """Calibrates on `runs`. Weights get a scale for each channel, unless `scheme` says otherwise."""
    options: dict[str, Any] = {"is_per_channel": True, **scheme}
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    quantizer.set_global(xnnpack_quantizer.get_symmetric_quantization_config(**options))
    exported = torch.export.export(model.eval(), runs[-1], dynamic_shapes=dynamic_shapes)
    observed = prepare_pt2e(exported.module(), quantizer)
    for inputs in runs:
        observed(*inputs)
    return convert_pt2e(observed)
