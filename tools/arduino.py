#!/usr/bin/env python3
"""Packs models and wick's core as an Arduino library. Run `make build` first."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
CORE = re.compile(r"CMakeFiles/wick_(runtime|kernels|devtools)\.dir/")
STEPS = ROOT / "kernels/micro"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
# Many Arduino cores define these as macros, which break the C++ library's headers.
MACROS = ("min", "max", "abs", "round")

PROPERTIES = """name=wick
version={version}
author=The wick project
maintainer=The wick project
sentence=Runs these PyTorch models: {models}.
paragraph=It needs a 32-bit board whose core compiles C++17.
category=Data Processing
url=
architectures=*
includes=Wick.h
"""

# An Arduino library cannot pass flags to the compiler, so each source includes this first.
SETTINGS = """#pragma once
#define WICK_MESSAGES {messages:d}
#define WICK_TRACING {tracing:d}
#define FLATBUFFERS_ASSERT (void)sizeof
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
"""


def core_sources() -> tuple[list[Path], list[Path]]:
    """As the build has them: the sources, and the folders of their headers."""
    sources = []
    folders: dict[Path, None] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if CORE.search(entry["command"]):
            sources.append(Path(entry["file"]))
            words = shlex.split(entry["command"].replace("-isystem ", "-I"))
            folders |= {Path(word[2:]): None for word in words if word.startswith("-I")}
    return sources, list(folders)


def headers_of(sources: list[Path], folders: list[Path]) -> dict[str, Path]:
    """All that they include from those folders, by their paths in the library."""
    found: dict[str, Path] = {}
    waiting = [(Path(), source) for source in sources]
    while waiting:
        place, file = waiting.pop()
        for name in INCLUDE.findall(file.read_text(encoding="utf-8")):
            choices = [(Path(name), folder / name) for folder in folders] + [
                (place / name, file.parent / name)
            ]
            own, header = next((choice for choice in choices if choice[1].is_file()), (None, None))
            if own and header and own.as_posix() not in found:
                found[own.as_posix()] = header
                waiting.append((own.parent, header))
    return found


def main_header(names: list[str]) -> str:
    lines = [
        "#pragma once",
        "#if __cplusplus < 201703L",
        '#error "wick needs C++17. Choose a board whose core has it, or add -std=gnu++17 to its flags."',
        "#endif",
        *(f'#pragma push_macro("{macro}")\n#undef {macro}' for macro in MACROS),
        *(f'#include "{name}"' for name in ["wick/bundle.h", "wick/layer_counts.h", *names]),
        *(f'#pragma pop_macro("{macro}")' for macro in MACROS),
    ]
    return "\n".join(lines) + "\n"


def embed(models: list[Path], flags: list[str]) -> dict[str, str]:
    """The generated files, by their names."""
    files: dict[str, str] = {}
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([BUILD / "wick", "embed", model.absolute(), "-o", folder, *flags])
            if done.returncode != 0:
                sys.exit(done.returncode)
            for file in Path(folder).iterdir():
                if file.name in files:
                    sys.exit(f"error: two models are called {file.stem}.\nRename the file {model}.")
                files[file.name] = file.read_text(encoding="utf-8")
    return files


def library(generated: dict[str, str], messages: bool, tracing: bool) -> dict[str, str]:
    """Each file's text, by its path."""
    sources, folders = core_sources()
    if not any("wick::ops" in text for text in generated.values()):
        # Arduino compiles all of a library, and these are most of it.
        sources = [s for s in sources if STEPS in s.parents or ROOT / "kernels" not in s.parents]
    public = sorted(ROOT.glob("runtime/include/wick/*.h"))
    headers = {f"wick/{header.name}": header for header in public} | headers_of(sources + public, folders)
    files = {f"src/{name}": header.read_text(encoding="utf-8") for name, header in headers.items()}
    for source in sources:
        # These few loops are all of a compiled model's time, and Arduino builds for size.
        speed = '#pragma GCC optimize("O2")\n' if STEPS in source.parents else ""
        name = source.relative_to(ROOT).with_suffix(".cpp").as_posix()
        files[f"src/{name}"] = speed + '#include "wick/settings.h"\n' + source.read_text(encoding="utf-8")
    files |= {"src/" + re.sub(r"\.cc$", ".cpp", name): text for name, text in generated.items()}

    names = sorted(name for name in generated if name.endswith(".h"))
    version = subprocess.run([BUILD / "wick", "--version"], capture_output=True, text=True, check=True)
    models = ", ".join(name.removeprefix("wick_").removesuffix(".h") for name in names)
    files["library.properties"] = PROPERTIES.format(version=version.stdout.split()[-1], models=models)
    files["src/Wick.h"] = main_header(names)
    files["src/wick/settings.h"] = SETTINGS.format(messages=messages, tracing=tracing)
    flatbuffers = headers["flatbuffers/flatbuffers.h"].parents[2]
    files["extras/flatbuffers/LICENSE"] = (flatbuffers / "LICENSE").read_text(encoding="utf-8")
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="a .pte file")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ZIP file to write")
    parser.add_argument("--no-messages", action="store_true", help="leave each error with its Status alone")
    parser.add_argument("--tracing", action="store_true", help="allow a tracer, as for counting cycles")
    parser.add_argument("--embed", default="", metavar="FLAGS", help="for wick embed, as in --embed=--c")
    args = parser.parse_args()
    if not (BUILD / "wick").is_file():
        sys.exit(f"error: there is no {BUILD / 'wick'}.\nRun `make build` first.")
    files = library(embed(args.models, shlex.split(args.embed)), not args.no_messages, args.tracing)
    try:
        with zipfile.ZipFile(args.output, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in sorted(files.items()):
                archive.writestr(f"wick/{name}", text)
    except OSError as error:
        sys.exit(f"error: cannot write {args.output}: {error.strerror}")
    print(f"wrote {args.output}")


if __name__ == "__main__":
    main()
