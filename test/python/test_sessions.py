"""State, and outputs in the caller's buffers."""

import gc
import weakref

import numpy as np
import pytest

import wick
from processes import run_script
from recorded import CASES, FIXTURES

CACHE = "kv_cache_initialized_portable.pte"
first, second, third = CASES[CACHE]


@pytest.fixture
def model():
    return wick.load(FIXTURES / CACHE, threads=1)


def test_each_session_has_its_own_state(model):
    sessions = [model, model.session(), model.session(threads=2)]
    assert [session.threads for session in sessions] == [1, 1, 2]
    for case in CASES[CACHE]:
        for session in sessions:
            case.run(session)


def test_state_is_a_snapshot_that_can_be_set(model):
    first.run(model)
    [snapshot] = model.state()
    second.run(model)
    assert not np.array_equal(model.state()[0], snapshot)
    other = model.session()
    other.set_state(0, np.asfortranarray(snapshot))
    second.run(other)


def test_state_goes_by_name_and_is_shared_between_methods():
    model = wick.load(FIXTURES / "shared_state_portable.pte")
    total = np.array([[2, 4], [6, 8]], np.float32)
    model.set_state("total", total, "add")
    model.set_state("count", 2, "add")
    state = model.state("mean")
    assert sorted(state.names) == ["count", "total"] and state["count"].tolist() == [2]
    np.testing.assert_array_equal(state["total"], total)


@pytest.mark.parametrize(
    ("buffer", "value", "message"),
    [
        (1, np.zeros((6, 4), np.float32), "no state buffer of 'forward' at position 1"),
        ("cache", np.zeros((6, 4), np.float32), "is named 'cache'"),
        (0, np.zeros((6, 4)), "has dtype float64"),
        (0, np.zeros((4, 6), np.float32), r"\[4, 6\]"),
        (0, np.zeros((60, 4), np.float32), r"\[60, 4\]"),
        (0, 0, "is a number"),
    ],
)
def test_refuses_a_wrong_state(model, buffer, value, message):
    with pytest.raises(wick.Error, match=message):
        model.set_state(buffer, value)
    first.run(model)


@pytest.mark.parametrize("method", [None, "forward"])
def test_reset_starts_again(model, method):
    for case in CASES[CACHE]:
        case.run(model)
    model.reset(method)
    first.run(model)


def test_a_clone_goes_on_by_itself(model):
    first.run(model)
    clone = model.clone()
    for session in (model, clone):
        second.run(session)
        session.release_memory()
        third.run(session)


def test_a_saved_session_goes_on_in_another_process(model):
    first.run(model)
    run_script(f"""
        from recorded import CASES
        model = wick.load({CACHE!r})
        model.restore({model.save()!r})
        CASES[{CACHE!r}][1].run(model)
    """)


def test_a_refused_restore_changes_nothing(model):
    fresh = model.save()
    first.run(model)
    for saved in (b"", fresh[:-9], wick.load(FIXTURES / "shared_state_portable.pte").save()):
        with pytest.raises(wick.Error):
            model.restore(saved)
    with pytest.raises(TypeError, match="must be bytes"):
        model.restore(10**9)
    second.run(model)


def test_a_bound_output_is_a_view_of_the_callers_array():
    model = wick.load(FIXTURES / "sessions/wide_dynamic_portable.pte")
    buffer = np.zeros((3, 2048), np.float32)
    model.bind_output(1, buffer)
    for case in CASES["sessions/wide_dynamic_portable.pte"]:
        outputs = model(*case.inputs)
        case.check(outputs)
        assert outputs[1].base is buffer and outputs[0].flags.owndata
        np.testing.assert_array_equal(buffer[: len(outputs[1])], case.outputs[1])

    np.testing.assert_array_equal(model(outputs[1])[1], case.inputs[0] / 4)  # It halves and reverses.
    model.bind_output(1, None)
    buffer[:] = 0
    assert model(*case.inputs)[1].flags.owndata and not buffer.any()


def test_a_session_keeps_a_bound_array_only_while_it_is_bound():
    model = wick.load(FIXTURES / "sessions/named_portable.pte")
    buffer = np.zeros((2, 3), np.float32)
    model.bind_output("scores", buffer)
    alive = weakref.ref(buffer)
    del buffer
    gc.collect()
    CASES["sessions/named_portable.pte"][0].run(model)
    assert alive() is not None
    model.bind_output("scores", None)
    assert alive() is None


@pytest.mark.parametrize(
    ("buffer", "message"),
    [
        (np.zeros((1, 4)), "has dtype float64"),
        (np.zeros((1, 4), np.dtype(np.float32).newbyteorder()), "has dtype .f4"),
        (np.zeros((1, 3), np.float32), "has only 3 elements"),
        (np.zeros((1, 8), np.float32)[:, ::2], "is not contiguous"),
        (np.frombuffer(bytes(16), np.float32), "may not be written to"),
        (np.frombuffer(bytearray(17), np.float32, offset=1), "aligned"),
        (bytearray(16), "is of type bytearray"),
    ],
)
def test_refuses_a_wrong_buffer(model, buffer, message):
    with pytest.raises(wick.InvalidArgumentError, match=message):
        model.bind_output(0, buffer)
    first.run(model)


def test_a_run_fails_if_its_output_outgrows_the_buffer():
    model = wick.load(FIXTURES / "python/echo.pte")
    memory = np.zeros(24, np.float32)
    model.bind_output(0, memory[:4], "float32")
    with pytest.raises(wick.Error, match="bound to 16"):
        model.run("float32", np.ones((2, 3, 4), np.float32))
    assert not memory[4:].any()
