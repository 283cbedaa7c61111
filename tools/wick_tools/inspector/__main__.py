"""Follows ExecuTorch's profiling tutorial with wick's runner, and checks what the Inspector makes of it."""

import argparse
import io
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from executorch.devtools import Inspector
from executorch.devtools.etrecord import parse_etrecord

from wick_tools import command
from wick_tools.conformance.store import Store
from wick_tools.files import PROJECT_ROOT, cache_dir
from wick_tools.inspector import exporter

# Of torchvision's MobileNetV2.
CONVOLUTIONS = 52
RESIDUAL_SUMS = 10
# As `wick verify` has them.
RTOL, ATOL = 1e-3, 1e-4


def require(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(f"error: {problem}")


def exported(variant: str) -> tuple[Path, Path]:
    """The bundled program and its ETRecord, which are exported if the cache lacks them."""
    folder = cache_dir("inspector")
    stem = f"mobilenet_v2_{variant}"
    bundle, record, stamp = (folder / f"{stem}.{suffix}" for suffix in ("bpte", "etrecord", "stamp"))
    versions = str(Store(folder).stamp)
    if not (bundle.exists() and stamp.exists() and stamp.read_text() == versions):
        print(f"Exporting {bundle}.", flush=True)
        exporter.export(bundle, record, xnnpack=variant == "xnnpack")
        stamp.write_text(versions)
    return bundle, record


def runs_of(inspector: Any, cases: list[int]) -> list[Any]:
    """The blocks of those cases, each of which must have PyTorch's output."""
    runs = [block for block in inspector.event_blocks if block.name == "Execute"]
    require([run.bundled_input_index for run in runs] == cases, f"the runs are not those of cases {cases}")
    for run in runs:
        torch.testing.assert_close(run.run_output, list(run.reference_output), rtol=RTOL, atol=ATOL)
    return runs


def is_linked(event: Any) -> bool:
    return any("mobilenetv2.py" in (trace or "") for trace in event.stack_traces.values())


def check_delegated(events: list[Any]) -> None:
    calls = [event for event in events if event.name == "DELEGATE_CALL"]
    require(calls and all(map(is_linked, calls)), "the delegate's call is not linked to the model's source")
    inner = [event for event in events if event.is_delegated_op]
    require(all(event.delegate_backend_name == "XnnpackBackend" for event in inner), "a backend is unnamed")
    count = sum("convolution #" in event.name for event in inner)
    require(count == CONVOLUTIONS, f"the delegate has {count} convolutions, and not {CONVOLUTIONS}")
    inner_ms, whole_ms = (sum(event.perf_data.avg for event in group) for group in (inner, calls))
    require(0 < inner_ms <= whole_ms, f"the operators take {inner_ms} ms of the delegate's {whole_ms}")


def check_plain(events: list[Any], kernels: int) -> None:
    count = sum(event.name.startswith("native_call_") for event in events)
    require(count == kernels, f"there are {count} rows for {kernels} kernels")
    for name, expected in {"convolution": CONVOLUTIONS, "add": RESIDUAL_SUMS, "addmm": 1}.items():
        rows = [event for event in events if event.name == f"native_call_{name}.out"]
        require(len(rows) == expected, f"{name} has {len(rows)} rows, and not {expected}")
        for row in rows:
            require(is_linked(row), f"a row of {name} is not linked to the model's source")
            require(any(f"aten.{name}." in op for op in row.op_types), f"{name} is linked to {row.op_types}")
            require(row.debug_data and row.debug_data[0].any(), f"a row of {name} has no result")
    pool, linear = (
        next(event for event in events if event.name == f"native_call_{name}.out").debug_data[0]
        for name in ("mean", "addmm")
    )
    require(pool.numel() == 1280 and linear.shape == (1, 1000), "the last results have the wrong shapes")


def check(variant: str, wick: Path, runner: Path, folder: Path) -> None:
    bundle, record_path = exported(variant)
    record = parse_etrecord(str(record_path))
    etdump, tensors = folder / "model.etdp", folder / "model.etdp.bin"

    def inspect() -> Any:
        return Inspector(etdump_path=str(etdump), etrecord=record, debug_buffer_path=str(tensors))

    command.call(
        runner,
        *("--bundled_program_path", bundle, "--testset_idx=1", "--etdump_path", etdump),
        *("--dump_intermediate_outputs", "--debug_output_path", tensors, "--debug_buffer_size=100000000"),
        *("--output_verification", f"--bundleio_rtol={RTOL}", f"--bundleio_atol={ATOL}"),
    )
    inspector = inspect()
    (run,) = runs_of(inspector, [1])
    if variant == "xnnpack":
        check_delegated(run.events)
    else:
        check_plain(run.events, kernels=len(record._debug_handle_map["forward"]))
    table = io.StringIO()
    inspector.print_data_tabular(file=table)
    shown = "DELEGATE_CALL" if variant == "xnnpack" else "native_call_convolution.out"
    require(shown in table.getvalue() and "Method::init" in table.getvalue(), f"the table lacks {shown}")

    command.call(wick, "verify", bundle, "--etdump", etdump, "--etdump-values", "outputs")
    runs_of(inspect(), list(range(exporter.CASES)))
    print(f"Inspector: {bundle.name} is read, with {len(run.events)} events in a run.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="wick_tools.inspector", description=__doc__)
    command.add_wick_option(parser)
    default_runner = PROJECT_ROOT / "build/examples/executor_runner/executor_runner"
    parser.add_argument("--runner", type=Path, default=default_runner, help="the sample runner")
    args = parser.parse_args()
    for program in (args.wick, args.runner):
        command.require_wick(parser, program)
    warnings.filterwarnings("ignore", "Unsupported kwarg")  # The Inspector's, for every hardtanh.
    with tempfile.TemporaryDirectory() as folder:
        for variant in ("xnnpack", "portable"):
            check(variant, args.wick, args.runner, Path(folder))


if __name__ == "__main__":
    main()
