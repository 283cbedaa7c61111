"""Fills the cache. The work is done in a child process, so a crash or a hang costs only one program."""

import faulthandler
import gc
import logging
import multiprocessing
import os
import sys
import warnings
from collections.abc import Sequence

import torch

from wick_tools.conformance import samples
from wick_tools.conformance.program import export_program
from wick_tools.conformance.store import Record, Store

# For a hang in native code. Each attempt also has a limit on its CPU time.
PROGRAM_TIME_LIMIT_S = 900


def quieten() -> None:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)


def make_plan(store: Store) -> list[str]:
    quieten()
    programs = samples.plan()
    store.start(programs)
    return programs


def work(names: Sequence[str], store: Store) -> None:
    # The exporter prints whole graphs when it fails.
    with (store.folder / "export.log").open("a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    for done, name in enumerate(names, 1):
        if not store.has(name):
            faulthandler.dump_traceback_later(PROGRAM_TIME_LIMIT_S, exit=True)
            export_program(name, store)
            print(f"[{done}/{len(names)}] {name} {store.record(name).error}".rstrip(), flush=True)
            # Scanning all that the exporter has left behind would soon take most of the time.
            gc.collect()
            gc.freeze()
    faulthandler.cancel_dump_traceback_later()


def export_missing(names: Sequence[str], store: Store) -> None:
    quieten()
    while not all(map(store.has, names)):
        worker = multiprocessing.get_context("fork").Process(target=work, args=(names, store), daemon=True)
        worker.start()
        worker.join()
        if culprit := next((name for name in names if not store.has(name)), None):
            error = f"the exporter crashed or hung (status {worker.exitcode}); see export.log in the cache"
            print(f"{culprit} {error}", flush=True)
            store.save_record(culprit, Record(error=error))
