"""Threads, cancelling, Ctrl-C, forks and exits. No test here depends on how long anything takes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wick
from processes import run_script
from recorded import CASES, FIXTURES

# Every power of `x` is `x`, and each run that reaches its end adds 2**-9 to the state.
SLOW = """
    model = wick.load("python/slow.pte", threads=2)
    x = np.full((512, 512), 2**-9, np.float32)

    def finished_runs():
        return model.state()["total"].item() * 512
"""


def test_two_sessions_run_on_two_threads():
    model, cases = wick.load(FIXTURES / "kv_cache_xnnpack.pte"), CASES["kv_cache_xnnpack.pte"]

    def stream(session):
        for _ in range(200):
            session.reset()
            for case in cases:
                case.run(session)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(stream, [model.session(), model.session()]))


def test_threads_that_share_a_model_each_get_their_own_result():
    model = wick.load(FIXTURES / "transformer_portable.pte")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda case: case.run(model), CASES["transformer_portable.pte"] * 200))


def test_another_thread_cancels_a_run():
    model, x = wick.load(FIXTURES / "python/slow.pte", threads=1), np.full((512, 512), 2**-9, np.float32)
    assert not model.cancel()
    ended = threading.Event()

    def cancel():
        while not model.cancel() and not ended.wait(0.001):
            pass

    thread = threading.Thread(target=cancel)
    thread.start()
    try:
        with pytest.raises(wick.CancelledError):
            for _ in range(200):
                model(x)
    finally:
        ended.set()
        thread.join()
    np.testing.assert_array_equal(model(x), x)


def test_ctrl_c_stops_a_run_even_after_short_ones():
    # On a busy machine the signal can come too late, so it has several tries.
    script = """
        for attempt in range(20):
            for _ in range(3):
                model(np.zeros((2, 2), np.float32))
            before = finished_runs()
            try:
                thread = during_next_run(press_ctrl_c)
                model(x)
                thread.join()
                sys.exit("there was no KeyboardInterrupt")
            except KeyboardInterrupt:
                thread.join()
            if finished_runs() == before:
                print("stopped")
                break
        assert np.array_equal(model(x), x)
        try:
            press_ctrl_c()
            threading.Event().wait(60)
        except KeyboardInterrupt:
            print("Python has its handler back")
    """
    assert run_script(SLOW, script) == "stopped\nPython has its handler back\n"


def test_an_apps_own_handler_lets_the_run_finish():
    script = """
        signal.signal(signal.SIGINT, lambda *_: print("handled"))
        thread = during_next_run(press_ctrl_c)
        model(x)
        thread.join()
        print(finished_runs())
    """
    assert run_script(SLOW, script) == "handled\n1.0\n"


def test_a_forked_child_uses_a_model_that_another_thread_was_running():
    script = """
        def keep_running():
            while not ended.wait(0.001):
                model(x)

        model(x)
        ended = threading.Event()
        thread = threading.Thread(target=keep_running)
        thread.start()
        for _ in range(3):
            threading.Event().wait(0.005)
            if os.fork() == 0:
                signal.alarm(60)
                fresh = model.session()
                is_right = np.array_equal(model(x), x) and np.array_equal(fresh(x), x)
                del model, fresh
                os._exit(0 if is_right else 1)
            print(os.wait()[1])
        ended.set()
        thread.join()
    """
    assert run_script(SLOW, script) == "0\n0\n0\n"


def test_the_interpreter_exits_while_daemon_threads_run():
    run_script("""
        import time

        def keep_running(session):
            while True:
                session(x[:2, :2])
                session(x[::2, ::2])
                running.set()

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        model, x = wick.load("python/slow.pte", threads=1), np.zeros((128, 128), np.float32)
        running, sys.slow_exit = threading.Event(), SlowExit()
        for _ in range(3):
            threading.Thread(target=keep_running, args=[model.session()], daemon=True).start()
        running.wait()
    """)
