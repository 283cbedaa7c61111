"""Checks that the given files include only the project folders that their own may use."""

import re
import sys
from pathlib import Path

# A folder may include those in earlier rows. Other folders, such as cli/ and test/, may include all.
LAYERS = [
    ["schema"],
    ["memory_planner"],
    ["runtime"],
    ["kernels", "backends", "devtools"],
    ["optimizer"],
    ["api"],
    ["text"],
    ["bindings", "cli", "examples", "bench", "test"],
]
ROW = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}
# Firmware is built without these.
FOR_HOSTS = ("kernels/simd/", "kernels/dot/vector/", "kernels/dot/x86/", "kernels/dot/arm/")
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def public_headers() -> dict[str, str]:
    """Each header's name in an #include, and its path."""
    paths = [path.as_posix() for folder in ROW for path in Path(folder).glob("**/include/**/*.h")]
    return {path.partition("/include/")[2]: path for path in paths}


def may_include(source: str, header: str) -> bool:
    own, other = source.partition("/")[0], header.partition("/")[0]
    if own == "kernels" and header.startswith(FOR_HOSTS):
        return source.startswith(FOR_HOSTS)
    if ".." in header.split("/"):
        return False
    if own == "bench" and header.startswith(("test/support/", "cli/io/npy.h", "examples/firmware/board.h")):
        return True
    if own == other or other not in ROW or own == "test":
        return True
    return ROW[other] < ROW.get(own, len(LAYERS))


def main() -> int:
    public = public_headers()
    faults = [
        f"{source}:{number}: error: this folder may not include {match[1]}"
        for source in sys.argv[1:]
        for number, line in enumerate(Path(source).read_text().splitlines(), start=1)
        if (match := INCLUDE.match(line)) and not may_include(source, public.get(match[1], match[1]))
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
