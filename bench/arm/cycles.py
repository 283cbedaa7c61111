"""Turns what qemu_sampler.cc wrote into cycles, with llvm-mca's model of a core."""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path


def llvm(tool: str, *options: str, source: str) -> str:
    command = [f"{tool}-22", "-mattr=+all", *options]
    done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(f"error: {tool} failed: {done.stderr[:500]}")
    return done.stdout


def assembly_of(words: set[int]) -> dict[int, str]:
    in_order = sorted(words)
    source = "\n".join(" ".join(map(hex, word.to_bytes(4, "little"))) for word in in_order)
    listing = llvm("llvm-mc", "-triple=aarch64", "--disassemble", source=source)
    lines = re.findall(r"^\t([a-z][^/\n]*)", listing, re.MULTILINE)
    # A stretch goes on into the callee, so a call must not be priced as a whole function.
    return {word: re.sub(r"^bl(?=r?\t)", "b", line) for word, line in zip(in_order, lines, strict=True)}


class Samples:
    def __init__(self, path: Path) -> None:
        count, *stretches = path.read_text().splitlines()
        self.instructions = int(count)
        self.words: dict[str, list[int]] = defaultdict(list)  # By the function in which a stretch began.
        for function, *words in map(str.split, stretches):
            self.words[function] += (int(word, 16) for word in words)
        self.assembly = assembly_of({word for words in self.words.values() for word in words})

    def cycles(self, core: str) -> dict[str, float]:
        """Of the whole run, by function."""
        regions = ("\n".join(map(self.assembly.__getitem__, words)) for words in self.words.values())
        source = "".join(f"# LLVM-MCA-BEGIN\n{region}\n# LLVM-MCA-END\n" for region in regions)
        options = ["-mtriple=aarch64", f"-mcpu={core}", "-iterations=1", "-all-views=0", "-summary-view"]
        report = llvm("llvm-mca", *options, "-skip-unsupported-instructions=lack-sched", source=source)
        sampled = sum(map(len, self.words.values()))
        # The models lack a few atomic instructions.
        if (
            known := sum(map(int, re.findall(r"^Instructions: +(\d+)", report, re.MULTILINE)))
        ) < 0.99 * sampled:
            sys.exit(f"error: llvm-mca's {core} lacks {sampled - known} of {sampled} instructions")
        factor = self.instructions / sampled
        counts = re.findall(r"^Total Cycles: +(\d+)", report, re.MULTILINE)
        return {function: int(count) * factor for function, count in zip(self.words, counts, strict=True)}
