"""Builds three_runs.cc with the libraries in ExecuTorch's wheel for 64-bit Arm."""

import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bench.compare.prepare import call

from wick_tools.files import cache_dir, pinned_version

SOURCE = Path(__file__).with_name("three_runs.cc")
LIBRARIES = ("backend_xnnpack", "kernels_optimized", "kernels_quantized")


def unpack_wheel(version: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        platform = ["--platform=manylinux_2_28_aarch64", "--python-version=3.11", "--only-binary=:all:"]
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        call(*pip, *platform, f"--dest={downloads}", f"executorch=={version}")
        with zipfile.ZipFile(next(Path(downloads).iterdir())) as wheel:
            wanted = ("executorch/lib/", "executorch/include/")
            wheel.extractall(
                folder, [n for n in wheel.namelist() if n.startswith(wanted) and "cuda" not in n]
            )


def executorch_program() -> Path:
    version = pinned_version("executorch")
    folder = cache_dir(f"bench/executorch-{version}-aarch64")
    program = folder / "three_runs"
    if not program.exists():
        unpack_wheel(version, folder)
    elif program.stat().st_mtime > SOURCE.stat().st_mtime:
        return program
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder / "executorch/lib/pkgconfig")}
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "executorch"], env=environment, text=True
    )
    compiler = ["clang++-22", "--target=aarch64-linux-gnu", "-std=c++17", "-O1", "-fuse-ld=lld"]
    # Nothing names a symbol of these, which register themselves.
    kernels = ["-Wl,--no-as-needed", *(f"-lexecutorch_{name}" for name in LIBRARIES)]
    call(*compiler, SOURCE, *shlex.split(flags), *kernels, "-o", program)
    return program
