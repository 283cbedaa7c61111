"""The locks that make threads take turns with a session.

A fork waits for all of them. The child has only the forking thread, so a call that another thread had begun
would never end there, and would leave its session half updated and its model locked.
"""

from __future__ import annotations

import os
import threading
import weakref

_locks: weakref.WeakSet[threading.RLock] = weakref.WeakSet()
_listing = threading.RLock()


class _Held(threading.local):
    def __init__(self) -> None:
        self.locks: list[threading.RLock] = []


_held = _Held()


def new_lock() -> threading.RLock:
    """Do not call this while holding another. It is reentrant, so that a signal handler may use the model."""
    lock = threading.RLock()
    with _listing:
        _locks.add(lock)
    return lock


def _hold(lock: threading.RLock) -> None:
    lock.acquire()
    _held.locks.append(lock)


def _hold_all() -> None:
    _hold(_listing)
    for lock in list(_locks):
        _hold(lock)


def _release_all() -> None:
    while _held.locks:
        _held.locks.pop().release()


os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
