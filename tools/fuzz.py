"""Runs the fuzzers in test/fuzz from the project's root, on Linux. See docs/safety.md.

Each has a folder in the cache, with its corpus, its findings, and a log of the work since the last finding.
Budgets are in CPU time, so they mean the same on a busy machine.
"""

import argparse
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Fuzzer:
    covers: str  # A regular expression for the source files that it is aimed at.
    check_runs: int  # About ten seconds' worth, at most.
    # A pattern in test/fixtures. Without one, the program writes seeds to $WICK_WRITE_SEEDS and exits.
    seeds: str = ""
    max_bytes: int = 32768


FUZZERS = {
    "pte": Fuzzer(r"runtime/[\w/]+\.cc", 5_000, "*.pte"),
    "optimizer": Fuzzer("optimizer/|memory_planner/", 1_000),
    "ptd": Fuzzer("runtime/file/(?:data_file|named_data)", 10_000, "*.ptd", 4096),
    "bpte": Fuzzer("devtools/(?:bundle|compare)", 10_000, "*.bpte", 8192),
    "npy": Fuzzer("cli/io/npy", 20_000, "cases/*.npy", 1024),
    "xnnpack": Fuzzer("backends/xnnpack/", 5_000),
    "kernel": Fuzzer("kernels/", 20_000),
    "tokenizer": Fuzzer("text/(?:tokenizer|support)/", 3_000),
    "template": Fuzzer("text/jinja/", 10_000, max_bytes=1024),
    "wav": Fuzzer("text/speech/", 5_000, max_bytes=512),
    "conversation": Fuzzer("text/chat/saved", 20_000, max_bytes=256),
}

# libFuzzer's timeout is in wall time, so it only picks out the inputs to time again.
TIMEOUT_SECONDS = 60
HANG_CPU_SECONDS = 10
INTERRUPTED = 72  # libFuzzer's exit status after SIGINT or SIGTERM.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=8:handle_abort=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


@dataclass
class Session:
    """One process's work, and one line of the log."""

    cpu_seconds: float
    runs: int
    edges: int
    finding: str


def last_match(pattern: str, text: str) -> str:
    matches = re.findall(pattern, text, re.MULTILINE)
    return matches[-1] if matches else ""


def cpu_seconds_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Campaign:
    def __init__(self, name: str, programs: Path, folder: Path, findings: Path) -> None:
        self.name = name
        self.fuzzer = FUZZERS[name]
        self.program = str(programs / f"{name}_fuzzer")
        self.corpus = folder / "corpus"
        self.findings = findings
        self.log = folder / "log.jsonl"
        self.output = folder / "output.txt"
        self.corpus.mkdir(parents=True, exist_ok=True)
        self.findings.mkdir(parents=True, exist_ok=True)

    def add_seeds(self) -> None:
        if self.fuzzer.seeds:
            for path in Path("test/fixtures").glob(self.fuzzer.seeds):
                shutil.copy(path, self.corpus)
        else:
            environment = os.environ | {"WICK_WRITE_SEEDS": str(self.corpus)}
            subprocess.run([self.program, "-runs=0"], env=environment, check=True)
        if not any(self.corpus.iterdir()):
            sys.exit(f"error: the {self.name} fuzzer has no seeds")

    def run(self, flags: list[str], cpu_seconds: float = float("inf")) -> Session:
        """Fuzzes until a finding, the end of the budget, or what `flags` ask for."""
        command = [self.program, str(self.corpus), f"-artifact_prefix={self.findings}/", "-reload=0"]
        command += [f"-max_len={self.fuzzer.max_bytes}", f"-timeout={TIMEOUT_SECONDS}"]
        command += ["-print_final_stats=1", f"-report_slow_units={TIMEOUT_SECONDS}", "-print_funcs=0"]
        # With this many features, the entropic schedule of libFuzzer 14 would take most of the time.
        command += ["-entropic=0", "-mutate_depth=3", *flags]
        used = 0.0
        with self.output.open("w") as output, subprocess.Popen(command, stderr=output) as process:
            try:
                while process.poll() is None:
                    used = cpu_seconds_of(process.pid)
                    if used >= cpu_seconds:
                        process.send_signal(signal.SIGUSR1)  # It stops after the input at hand.
                        cpu_seconds = float("inf")
                    time.sleep(0.25)
            finally:
                process.kill()
        text = self.output.read_text(errors="replace")
        runs = last_match(r"^stat::number_of_executed_units: (\d+)", text) or last_match(r"^#(\d+)\t", text)
        edges = last_match(r" cov: (\d+)", text)
        finding = (
            "" if process.returncode in (0, INTERRUPTED) else self.keep_finding(text, process.returncode)
        )
        return Session(round(used, 1), int(runs or 0), int(edges or 0), finding)

    def keep_finding(self, text: str, exit_status: int) -> str:
        """Saves the report beside the input, and sums it up. A timeout under load is no finding."""
        path = last_match(r"Test unit written to (.+)", text)
        if not path:
            return f"exit status {exit_status}: {text[-2000:]}"
        if Path(path).name.startswith("timeout-") and self.passes_alone(path):
            Path(path).unlink()
            return ""
        Path(f"{path}.txt").write_text(re.sub(r"^#\d+\t.*\n", "", text, flags=re.MULTILINE))
        cause = last_match(r"^(?:FINDING: |.*Assertion ).*", text) or last_match(r"^SUMMARY: (.*)", text)
        return f"{cause}\n  input: {path}\n  report: {path}.txt"

    def passes_alone(self, path: str) -> bool:
        def limit_cpu() -> None:
            resource.setrlimit(resource.RLIMIT_CPU, (HANG_CPU_SECONDS, HANG_CPU_SECONDS))

        return subprocess.run([self.program, path], preexec_fn=limit_cpu, capture_output=True).returncode == 0

    def fuzz(self, cpu_seconds: float, max_findings: int) -> bool:
        findings = 0
        while cpu_seconds >= 1 and findings < max_findings:
            session = self.run([], cpu_seconds)
            with self.log.open("a") as log:
                print(json.dumps(asdict(session)), file=log)
            cpu_seconds -= max(session.cpu_seconds, 1)
            if session.finding:
                findings += 1
                print(f"{self.name}: {session.finding}", flush=True)
        self.print_totals()
        return findings == 0

    def check(self) -> bool:
        session = self.run(["-seed=1", f"-runs={self.fuzzer.check_runs}"])
        summary = f"{session.runs:,} runs in {session.cpu_seconds:.0f} CPU seconds, {session.edges:,} edges"
        print(f"{self.name}: {session.finding or summary}", flush=True)
        return not session.finding and session.runs >= self.fuzzer.check_runs

    def print_totals(self) -> None:
        clean: list[Session] = []
        for line in self.log.read_text().splitlines() if self.log.exists() else []:
            session = Session(**json.loads(line))
            clean = [] if session.finding else [*clean, session]
        minutes = sum(session.cpu_seconds for session in clean) / 60
        runs = sum(session.runs for session in clean)
        edges = max((session.edges for session in clean), default=0)
        print(
            f"{self.name}: since the last finding, {minutes:.1f} CPU minutes, {runs:,} runs, {edges:,} edges"
        )

    def print_coverage(self) -> bool:
        """Of the corpus. An edge counts for the file of the function that it was compiled into."""
        session = self.run(["-runs=0", "-print_coverage=1"])
        if session.finding:
            print(f"{self.name}: {session.finding}")
            return False
        files: dict[str, tuple[int, int]] = {}
        source = rf"(?<!test/)((?:{self.fuzzer.covers})\S*)"
        line = rf"^(?:UN)?COVERED_FUNC: .*? edges: (\d+)/(\d+) .*[ /]{source}:\d+$"
        for hit, edges, path in re.findall(line, self.output.read_text(errors="replace"), re.MULTILINE):
            before = files.get(path, (0, 0))
            files[path] = (before[0] + int(hit), before[1] + int(edges))
        total = (sum(hit for hit, _ in files.values()), sum(edges for _, edges in files.values()))
        for path, (hit, edges) in [*sorted(files.items()), ("in all", total)]:
            print(f"{self.name}: {hit:6} of {edges:6} edges, {hit / max(edges, 1):4.0%}  {path}")
        self.print_totals()
        return total[1] > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(FUZZERS)}; all by default")
    parser.add_argument("--cache", type=Path, required=True, help="the folder for the fuzzers' folders")
    parser.add_argument("--programs", type=Path, default=Path("build/fuzz/test/fuzz"), help="their folder")
    parser.add_argument("--findings", type=int, default=1, help="stop a fuzzer after this many")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--seconds", type=float, default=900, help="CPU seconds for each fuzzer")
    mode.add_argument("--check", action="store_true", help="a short, seeded pass from the seeds alone")
    mode.add_argument("--coverage", action="store_true", help="report what each corpus covers")
    args = parser.parse_args()
    names = args.names or [
        path.stem.removesuffix("_fuzzer") for path in Path("test/fuzz").glob("*_fuzzer.cc")
    ]
    if not names or not set(names) <= set(FUZZERS):
        parser.error(f"the fuzzers are {', '.join(FUZZERS)}, and they run in the project's root")
    os.environ.update(SANITIZER_OPTIONS | os.environ)

    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in sorted(names):
            folder = Path(scratch if args.check else args.cache) / name
            campaign = Campaign(name, args.programs, folder, args.cache / name / "findings")
            campaign.add_seeds()
            if args.check:
                passed &= campaign.check()
            elif args.coverage:
                passed &= campaign.print_coverage()
            else:
                passed &= campaign.fuzz(args.seconds, args.findings)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
