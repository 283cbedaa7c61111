"""Counts instructions, RAM and code on Cortex-M, under qemu. Run it as `make bench-firmware` does."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from bench.compare.accuracy import distance, quantized_tolerance
from bench.firmware.models import MODELS, build

import wick
from wick_tools.files import PROJECT_ROOT
from wick_tools.quantize import quantize

FOLDER = PROJECT_ROOT / "build/bench-firmware"
# With -icount, an instruction takes a nanosecond, so the board's clock says how many there are to a tick.
CORES = {"M4": ("cortex-m", "mps2-an386", 1e9 / 25e6), "M55": ("cortex-m55", "mps3-an547", 1e9 / 32e6)}


def input_levels(count: int) -> np.ndarray:
    """Those that main.cc makes."""
    levels, seed = [], 1
    for _ in range(count):
        seed = (seed * 1664525 + 1013904223) % 2**32
        levels.append(seed >> 24)
    return np.array(levels, np.uint8).view(np.int8)


def export(name: str) -> None:
    """Writes the program, and beside it PyTorch's result and how far from that a runtime may be."""
    model, shape = build(name), MODELS[name][1]
    sample = torch.from_numpy(input_levels(math.prod(shape))).reshape(shape) / 128
    quantized = quantize(model, [(sample,)])
    nodes = [node for node in quantized.graph.nodes if "dequantize_per_tensor" in str(node.target)]
    (scale, zero_point), (out_scale, out_zero_point) = nodes[0].args[1:3], nodes[-1].args[1:3]
    floats = (sample * 128 - zero_point) * scale
    wanted = quantized(floats).numpy().ravel()
    limit = quantized_tolerance(distance(wanted, model(floats).numpy().ravel()))
    np.savez(FOLDER / name, wanted=wanted, limit=limit, scale=out_scale, zero_point=out_zero_point)
    wick.export(model, sample, FOLDER / f"{name}.pte", quantize="int8", calibration=[sample], int8_io=True)


def output_of(*words: str | Path) -> str:
    done = subprocess.run(words, cwd=PROJECT_ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"error: {words[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def row(name: str, core: str) -> str:
    _, machine, per_tick = CORES[core]
    image = FOLDER / core / f"{name}.elf"
    flags = f"-machine {machine} -display none -monitor none -serial none -icount shift=0 -semihosting"
    ticks, ram, model, *levels = map(
        int, output_of("qemu-system-arm", *flags.split(), "-kernel", image).split()
    )
    case = np.load(FOLDER / f"{name}.npz")
    got = (np.array(levels, np.uint8).view(np.int8) - float(case["zero_point"])) * case["scale"]
    # A result of a few elements can be a step away by chance alone.
    is_near = np.abs(got - case["wanted"]).max() <= 1.1 * case["scale"]
    if not is_near and distance(got, case["wanted"]) > case["limit"]:
        sys.exit(f"error: {name} on the {core} gives {got}, but PyTorch gives {case['wanted']}")
    code = int(output_of("arm-none-eabi-size", image).splitlines()[1].split()[0]) - model
    return f"| {name} | {core} | {ticks * per_tick / 1e6:.3g} | {ram:,} | {code:,} | {model:,} |"


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with torch.no_grad():
        for name in MODELS:
            if not (FOLDER / f"{name}.pte").exists():
                export(name)
    print("| Model | Core | Million instructions | RAM | Code | Model in flash |\n|---|---|--:|--:|--:|--:|")
    for core, (preset, _, _) in CORES.items():
        settings = (
            "-DWICK_MESSAGES=OFF",
            f"-DWICK_EXECUTABLE={PROJECT_ROOT}/build/wick",
            f"-DWICK_BENCH_MODELS={FOLDER}",
        )
        output_of("cmake", "--preset", preset, "-B", FOLDER / core, *settings)
        output_of("cmake", "--build", FOLDER / core, "--target", *MODELS)
        for name in MODELS:
            print(row(name, core), flush=True)


if __name__ == "__main__":
    main()
