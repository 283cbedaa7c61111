"""Checks that what `wick optimize --for-executorch` writes gives PyTorch's results in ExecuTorch's wheel.

It takes every program in the manifest of test/fixtures. It also checks that the app which tests wick's
`executorch/` headers is one that the wheel's own headers accept.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import executorch.kernels.quantized  # noqa: F401  (registers the quantized kernels)
import numpy as np
import torch
from executorch.extension.pybindings import portable_lib

from wick_tools import command
from wick_tools.export import to_numpy
from wick_tools.files import PROJECT_ROOT

FIXTURES = PROJECT_ROOT / "test/fixtures"


def items(field: str) -> list[str]:
    return [] if field == "-" else field.split(",")


def read_input(word: str, channels_last: bool) -> Any:
    if not word.endswith(".npy"):
        return json.loads(word)
    tensor = torch.from_numpy(np.load(FIXTURES / word))
    return tensor.contiguous(memory_format=torch.channels_last) if channels_last else tensor


def check(wick: Path, program: str, cases: list[list[str]], saved: Path) -> None:
    command.call(wick, "optimize", FIXTURES / program, "-o", saved, "--for-executorch")
    data = next((str(FIXTURES / name) for name in items(cases[0][1])), None)
    module = portable_lib._load_for_executorch(str(saved), data)
    for _, _, method, rtol, atol, inputs, outputs in cases:
        given = [read_input(word, program.startswith("channels_last")) for word in items(inputs)]
        for got, name in zip(module.run_method(method, given), items(outputs), strict=True):
            np.testing.assert_allclose(to_numpy(got), np.load(FIXTURES / name), float(rtol), float(atol))


def app_compiles() -> bool:
    include = Path(portable_lib.__file__).parents[2] / "include"
    folders = [include, include / "executorch/runtime/core/portable_type/c10"]
    flags = [
        "-std=c++17",
        "-fsyntax-only",
        "-DC10_USING_CUSTOM_GENERATED_MACROS",
        *(f"-I{path}" for path in folders),
    ]
    return (
        subprocess.run(["c++", *flags, PROJECT_ROOT / "test/executorch/app.cc"], check=False).returncode == 0
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="wick_tools.peer", description=__doc__)
    command.add_wick_option(parser)
    args = parser.parse_args()
    command.require_wick(parser, args.wick)

    lines = (FIXTURES / "manifest.txt").read_text().splitlines()
    cases = [line.split() for line in lines if line and not line.startswith("#")]
    passed = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for program, own in itertools.groupby(cases, key=lambda case: case[0]):
            try:
                check(args.wick, program, list(own), Path(folder) / program)
                passed += 1
            except (AssertionError, RuntimeError, command.WickError) as problem:
                print(f"FAIL {program}: {problem}", flush=True)
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed or not app_compiles() else 0


if __name__ == "__main__":
    sys.exit(main())
