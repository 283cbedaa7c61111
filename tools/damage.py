"""Gives `wick run` randomly damaged copies of models. Each run must succeed, or fail with a message.

A .ptd file of the same name as a model goes with it, and is the one to be damaged in half of the copies.
"""

import argparse
import random
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

EDGES = [0, 1, 2, 0x7F, 0xFF, 0xFFFF, 2**20, 2**31 - 1, 2**31, 2**32 - 1]


def tables_end(data: bytes) -> int:
    """Where the weights start, if the header says so. Damage to those changes only the answer."""
    size = int.from_bytes(data[16:24], "little")
    return size if data[8:12] == b"eh00" and size <= len(data) else len(data)


def damage(original: bytes, dice: random.Random) -> bytes:
    data = bytearray(original)
    end = dice.choice([tables_end(original), len(data)])
    kind = dice.choice(["bit", "byte", "word", "word", "count", "count", "block", "length"])
    for _ in range(dice.choice([1, 1, 2, 8])):
        at = dice.randrange(end - 3)
        word = at // 4 * 4
        if kind == "bit":
            data[at] ^= 1 << dice.randrange(8)
        elif kind == "byte":
            data[at] = dice.randrange(256)
        elif kind == "word":
            data[word : word + 4] = dice.choice(EDGES).to_bytes(4, "little")
        elif kind == "count":
            data[word] = (data[word] + dice.choice([-4, -2, -1, 1, 2, 4])) % 256
        elif kind == "block":
            length = min(dice.randrange(1, 65), end - at)
            data[at : at + length] = dice.choice([bytes(length), dice.randbytes(length)])
        else:
            return original[:at] + dice.choice([b"", original[at + 1 :], b"\0" + original[at:]])
    return bytes(data)


def outcome_of(command: list[str], cpu_seconds: int, memory_mib: int) -> str:
    def set_caps() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_AS, (memory_mib << 20, memory_mib << 20))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    try:
        result = subprocess.run(command, capture_output=True, preexec_fn=set_caps, timeout=30 * cpu_seconds)
    except subprocess.TimeoutExpired:
        return "hung"
    if result.returncode == 0:
        return "ran"
    if result.returncode == 1 and b"error: " in result.stderr:
        return "refused"
    return f"exit status {result.returncode}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--wick", default="build/wick")
    parser.add_argument("--copies", type=int, default=2000, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu-seconds", type=int, default=20, help="the cap for one run")
    parser.add_argument("--memory-mib", type=int, default=1024, help="the cap on one run's address space")
    args = parser.parse_args()

    outcomes: Counter[str] = Counter()
    models = sorted(args.models)
    for index in range(args.copies):
        dice = random.Random(f"{args.seed} {index}")
        model = models[index % len(models)]
        folder = Path(tempfile.mkdtemp(prefix="wick-damaged-"))
        files = [
            Path(shutil.copyfile(path, folder / path.name))
            for path in (model, model.with_suffix(".ptd"))
            if path.exists()
        ]
        victim = dice.choice(files)
        victim.write_bytes(damage(victim.read_bytes(), dice))

        command = [args.wick, "run", str(files[0]), "--threads", "1", *dice.choice([[], ["--as-is"]])]
        command += [word for path in files[1:] for word in ("--data", str(path))]
        outcome = outcome_of(command, args.cpu_seconds, args.memory_mib)
        outcomes[outcome] += 1
        if outcome in ("ran", "refused"):
            shutil.rmtree(folder)
        else:
            print(f"{outcome}: {shlex.join(command)}", flush=True)

    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{args.copies:,} damaged copies of {len(models)} models: {summary}")
    return 0 if outcomes["ran"] + outcomes["refused"] == args.copies else 1


if __name__ == "__main__":
    sys.exit(main())
