"""Verifies the bundled MobileNetV2 on emulated Raspberry Pis, and has the Inspector read each ETDump."""

import argparse
import tempfile
from pathlib import Path

from executorch.devtools import Inspector

from wick_tools import command
from wick_tools.inspector import exporter
from wick_tools.inspector.__main__ import check_delegated, exported, runs_of

QEMU = Path("/usr/bin/qemu-aarch64")
# The Raspberry Pi 4's core, and the 5's, whose system has 16 KB pages.
MACHINES = {"cortex-a72": 4096, "cortex-a76": 16384}


def main() -> None:
    parser = argparse.ArgumentParser(prog="wick_tools.inspector.emulated", description=__doc__)
    command.add_wick_option(parser)
    args = parser.parse_args()
    command.require_wick(parser, args.wick)
    bundle, record = exported("xnnpack")
    for cpu, page in MACHINES.items():
        with tempfile.TemporaryDirectory() as folder:
            etdump = f"{folder}/model.etdp"
            command.call(
                QEMU,
                *("-cpu", cpu, "-p", str(page), "-L", "/usr/aarch64-linux-gnu", args.wick),
                *("verify", bundle, "--etdump", etdump, "--etdump-values", "outputs"),
            )
            inspector = Inspector(etdump_path=etdump, etrecord=str(record), debug_buffer_path=f"{etdump}.bin")
        for run in runs_of(inspector, list(range(exporter.CASES))):
            check_delegated(run.events)
        print(f"{bundle.name} gives PyTorch's results on a {cpu}, and the Inspector reads its ETDump.")


if __name__ == "__main__":
    main()
