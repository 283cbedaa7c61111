"""Times the runtime in ExecuTorch's wheel, in a process that does nothing else.

Usage: wheel_runner.py PROGRAM THREADS INPUT.npy...
Prints the output as a line of JSON. Then it answers each line of stdin, a number of runs, with a line
like that of `wick bench --json`.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from executorch.extension.pybindings import portable_lib

WARM_UP_RUNS = 3


def resident_mb(field: str) -> float:
    """NaN where there is no /proc."""
    status = Path("/proc/self/status")
    words = status.read_text().split() if status.exists() else []
    return int(words[words.index(field) + 1]) / 1024 if field in words else float("nan")


def main() -> None:
    path, threads, *input_paths = sys.argv[1:]
    torch.set_num_threads(1)
    portable_lib._unsafe_reset_threadpool(int(threads))
    inputs = [torch.from_numpy(np.load(name)) for name in input_paths]

    python_mb, start = resident_mb("VmRSS:"), time.perf_counter()
    program = portable_lib._load_program(path)
    method = program.load_method("forward")
    load_ms = (time.perf_counter() - start) * 1e3

    def timed_run() -> float:
        # Converting the inputs is Python's cost, so only the call into the runtime is timed.
        method.set_inputs(inputs)
        begin = time.perf_counter()
        method.execute()
        return (time.perf_counter() - begin) * 1e3

    timed_run()
    print(json.dumps(method.get_outputs()[0].tolist()), flush=True)
    for line in sys.stdin:
        times = [timed_run() for _ in range(WARM_UP_RUNS + int(line))][WARM_UP_RUNS:]
        report = {
            "threads": portable_lib._threadpool_get_thread_count(),
            "median_ms": statistics.median(times),
            "load_ms": load_ms,
            "peak_rss_mb": resident_mb("VmHWM:") - python_mb,
        }
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
