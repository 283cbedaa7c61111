"""Exports PyTorch's operator samples, runs them through wick and compares. See docs/conformance.md."""

import argparse
import fcntl
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

from wick_tools import command
from wick_tools.conformance.report import Report
from wick_tools.conformance.runner import MODE_FLAGS, judge
from wick_tools.conformance.store import Store
from wick_tools.files import PROJECT_ROOT, cache_dir, write_atomically

DEFAULT_PROGRAMS = 850


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="wick_tools.conformance", description=__doc__)
    command.add_wick_option(parser)
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--programs", type=int, default=DEFAULT_PROGRAMS, metavar="N", help="default: %(default)s"
    )
    size.add_argument("--all", action="store_true", help="every OpInfo in every variant")
    parser.add_argument("--filter", action="append", metavar="GLOB", help="such as 'add@*'; may be repeated")
    parser.add_argument("--mode", choices=[*MODE_FLAGS, "both"], default="both", help="how wick runs them")
    half = parser.add_mutually_exclusive_group()
    half.add_argument("--export-only", action="store_true", help="fill the cache and run nothing")
    half.add_argument("--cached-only", action="store_true", help="export nothing and run what is cached")
    args = parser.parse_args()
    if args.programs < 1:
        parser.error(f"--programs is {args.programs}, but must be at least 1")
    if not args.export_only:
        command.require_wick(parser, args.wick)
    return args


def select(plan: list[str], args: argparse.Namespace) -> list[str]:
    names = plan if args.all else plan[: args.programs]
    return [name for name in names if any(fnmatchcase(name, glob) for glob in args.filter or ["*"])]


def fill_cache(store: Store, args: argparse.Namespace) -> None:
    plan = store.plan()
    if plan and all(map(store.has, select(plan, args))):
        return
    print(f"Exporting into {store.folder}. If interrupted, this resumes where it stopped.", flush=True)
    with (store.folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        from wick_tools.conformance import exporter  # Only this half needs PyTorch.

        exporter.export_missing(select(store.plan() or exporter.make_plan(store), args), store)


def main() -> int:
    args = parse_arguments()
    store = Store(cache_dir("conformance"))
    if not args.cached_only:
        fill_cache(store, args)
    selected = select(store.plan() or [], args)
    records = {name: store.record(name) for name in selected if store.has(name)}
    if not records:
        sys.exit("error: no program is selected. Names are like add@main; --all selects from every variant.")
    if args.export_only:
        return 0

    modes = list(MODE_FLAGS) if args.mode == "both" else [args.mode]
    exported = [name for name, record in records.items() if not record.error]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = pool.map(lambda name: judge(args.wick, store, name, modes), exported)
        report = Report(records, dict(zip(exported, outcomes, strict=True)), modes)
    if args.filter:
        for name, record in records.items():
            for reason in [record.error] if record.error else record.dropped:
                print(f"NOT EXPORTED {name}: {reason}")
    print(report.text())
    if not args.filter and len(records) == len(selected) >= DEFAULT_PROGRAMS:
        write_atomically(PROJECT_ROOT / "docs/operators.md", report.markdown().encode())
        print("Wrote docs/operators.md.")
    return 0 if report.succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
