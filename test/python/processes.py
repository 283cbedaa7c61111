"""Runs a test's script in an interpreter of its own, where it may fork, take signals and exit."""

import subprocess
import sys
import textwrap
from pathlib import Path

import wick
from recorded import FIXTURES

PRELUDE = f"""
import os, signal, sys, threading
sys.path[:0] = {[str(Path(wick.__file__).parents[1]), str(Path(__file__).parent)]!r}
os.chdir({str(FIXTURES)!r})
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background inherits SIG_IGN.
import numpy as np
import wick

def during_next_run(action):
    # No other thread gets the GIL until this one gives it up.
    sys.setswitchinterval(1000)
    gate = threading.Lock()
    gate.acquire()
    thread = threading.Thread(target=lambda: gate.acquire() and action())
    thread.start()
    gate.release()
    return thread

def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
"""


def run_script(*parts):
    """Gives what it printed. It must succeed, and print no error."""
    script = PRELUDE + "".join(textwrap.dedent(part) for part in parts)
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), f"exit status {done.returncode}\n{done.stderr}"
    return done.stdout
