"""Runs clang-tidy on the given sources, and on those that include the given headers.

A clean result is remembered under a hash of all that it depends on, with the project's own path left out,
so that clones share the results.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-14"
# Code generation does not matter here, and some of its flags are GCC's alone.
DROPPED = ("-fvect-cost-model", "-fsched", "-fno-tree-", "-ftree-", "--param", "-Werror")
# Sources that the host's build leaves out, by how their paths start: whose flags they take, and any more.
BORROWED_FLAGS = {
    "bench/firmware": ["test/embed/embed_test.cc"],
    "examples/app": ["examples/digits/main.cc"],
    "examples/firmware": ["test/promises/0.1/firmware.cc", "-DTOLERANCE=1e-5"],
    "test/embed": ["examples/digits/main.cc"],
    "test/firmware": ["examples/digits/main.cc"],
    "test/fuzz": ["test/optimizer/harness.cc"],
    "test/package": ["test/executorch/app.cc"],
}


def compile_commands() -> dict[Path, list[str]]:
    """For each source, the compiler and its flags."""
    commands = {}
    for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        commands[Path(entry["file"])] = [w for w in words[: words.index("-o")] if not w.startswith(DROPPED)]
    return commands


def has_its_embedded_code(command: list[str]) -> bool:
    """Headers from `wick embed` exist only after a build, which the linter does not wait for."""
    folders = [Path(word.removeprefix("-I")) for word in command if word.endswith("_embedded")]
    return all(any(folder.glob("*.h")) for folder in folders)


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check(source: Path, command: list[str], named: set[Path], cache: Path, version: str) -> str:
    """The complaints about one source, if any."""
    rule = subprocess.run([*command, "-M", source], capture_output=True, text=True)
    if rule.returncode != 0:
        return rule.stderr
    inputs = [Path(word) for word in shlex.split(rule.stdout.replace("\\\n", " "))[1:]]
    if named.isdisjoint(inputs):
        return ""
    facts = [version, *command, *(f"{path} {digest(path)}" for path in [ROOT / ".clang-tidy", *inputs])]
    stamp = cache / hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()
    if stamp.exists():
        return ""
    # CMake names no standard where GCC's default will do, and Clang's is older.
    result = subprocess.run(
        [TIDY, "--quiet", source, "--", "-std=gnu++17", *command[1:], "-w"], capture_output=True, text=True
    )
    if result.returncode != 0:
        return result.stdout or f"{source}: {TIDY} failed\n{result.stderr}"
    stamp.touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="the folder for clean results")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    named = {path.resolve() for path in args.files}
    commands = compile_commands()
    for path in named - commands.keys():
        for start, (model, *flags) in BORROWED_FLAGS.items():
            if path.suffix == ".cc" and str(path).startswith(str(ROOT / start)):
                commands[path] = [*commands[ROOT / model], f"-I{ROOT}", f"-I{ROOT}/text/include", *flags]
    any_header = any(path.suffix == ".h" for path in named)
    own = {path for path in commands if path.is_relative_to(ROOT) and not path.is_relative_to(ROOT / "build")}
    own = {path for path in own if has_its_embedded_code(commands[path])}
    sources = sorted(own if any_header else own & named)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]

    clean = True
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for complaints in pool.map(lambda s: check(s, commands[s], named, args.cache, version), sources):
            print(complaints, end="", flush=True)
            clean = clean and not complaints
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
