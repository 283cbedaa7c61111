"""A process that holds one model in one runtime, and runs it when asked.

Its arguments end in MODEL THREADS OUTPUT.npy INPUT.npy..., and it prints an empty line when it is ready. A
request is a line of `ACTION COUNT`, and the answer a line with the milliseconds of each repeat.

    load    Loads the model.
    run     Runs it on the inputs.
    promptN Gives a decoder the first N tokens of the prompt.
    decode  Gives a decoder the prompt's tokens again, one in each repeat, at the positions after the prompt.
    save    Writes the latest output.
"""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np


class Runner:
    def __init__(self, command: list[str | Path], model: Path, threads: int, inputs: list[Path]) -> None:
        self.model = model
        self.log = model.with_name(f"{model.name}.{Path(command[0]).name}.log")
        self.output_path = self.log.with_suffix(".npy")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, model, str(threads), self.output_path, *inputs],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.proc = Path(f"/proc/{self.process.pid}")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.output_path.unlink(missing_ok=True)

    def ask(self, action: str, count: int = 1) -> list[float]:
        self.process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):  # The missing answer reports it.
            print(action, count, file=self.process.stdin, flush=True)
        return self.answer()

    def answer(self) -> list[float]:
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line:
            status = self.process.wait()
            sys.exit(
                f"error: running {self.model} ended with status {status}:\n{self.log.read_text()[-2000:]}"
            )
        return [float(word) for word in line.split()]

    def freeze(self) -> None:
        """Until the next request. A runtime's idle threads may spin, and would slow the next contender."""
        self.process.send_signal(signal.SIGSTOP)

    def output(self) -> np.ndarray:
        self.ask("save")
        return np.load(self.output_path)

    def peak_mib(self) -> float:
        words = (self.proc / "status").read_text().split()
        return int(words[words.index("VmHWM:") + 1]) / 1024

    def reset_peak(self) -> None:
        """Lowers the peak to what is resident now."""
        (self.proc / "clear_refs").write_text("5")
