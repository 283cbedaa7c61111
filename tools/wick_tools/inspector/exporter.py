"""Exports MobileNetV2 as ExecuTorch's profiling tutorial does: a bundled program and its ETRecord."""

import io
from pathlib import Path

import torch
from executorch.devtools import BundledProgram
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer

from wick_tools import pretrained
from wick_tools.export import to_edge, xnnpack_partitioner
from wick_tools.files import write_atomically

CASES = 2


def export(bundle_path: Path, record_path: Path, *, xnnpack: bool) -> None:
    """Writes the bundle last, so that it stands for both files."""
    model = pretrained.mobilenet("mobilenet_v2")
    images = [torch.randn(1, 3, 224, 224) for _ in range(CASES)]
    with torch.no_grad():
        cases = [MethodTestCase(inputs=[image], expected_outputs=[model(image)]) for image in images]
    exported = torch.export.export(model, (images[0],))
    program = to_edge(exported, [xnnpack_partitioner()] if xnnpack else [], etrecord=True).to_executorch()
    bundle = BundledProgram(program, [MethodTestSuite("forward", cases)])

    record = program.get_etrecord()
    record.update_representative_inputs(bundle)
    record.update_reference_outputs(bundle)
    saved = io.BytesIO()
    record.save(saved)
    write_atomically(record_path, saved.getvalue())
    write_atomically(bundle_path, serialize_from_bundled_program_to_flatbuffer(bundle))
