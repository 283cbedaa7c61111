"""Loading and running, on PyTorch's recorded results."""

import gc
import pickle
import shutil

import numpy as np
import pytest

import wick
from recorded import CASES, FIXTURES

MLP = FIXTURES / "mlp_portable.pte"


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("program", CASES)
def test_gives_pytorchs_results(program, optimize):
    model = wick.load(FIXTURES / program, data=CASES[program][0].data, optimize=optimize, threads=1)
    for case in CASES[program]:
        case.run(model)
        assert model.not_optimized_because(case.method) is None


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes()])
def test_takes_a_program_and_its_data_as_paths_or_contents(form):
    [case, *_] = CASES["external_weights_portable.pte"]
    model = wick.load(form(FIXTURES / "external_weights_portable.pte"), data=form(case.data[0]))
    case.check(model(*case.inputs))


def test_takes_a_path_that_is_not_utf8(tmp_path):
    path = shutil.copy(MLP, tmp_path / "mod\udce8le.pte")
    CASES["mlp_portable.pte"][0].run(wick.load(path))


def test_is_not_changed_through_the_bytearray_it_was_loaded_from():
    contents = bytearray(MLP.read_bytes())
    model = wick.load(contents, optimize=False)
    contents[:] = bytes(len(contents))
    CASES["mlp_portable.pte"][0].run(model)


def test_a_session_keeps_the_models_bytes_alive():
    size = MLP.stat().st_size
    session = wick.load(MLP.read_bytes(), optimize=False).session().clone()
    gc.collect()
    in_the_freed_memory = [b"\xff" * size for _ in range(100)]
    CASES["mlp_portable.pte"][0].run(session)
    del in_the_freed_memory


def test_results_belong_to_the_caller():
    first, second = CASES["mlp_portable.pte"][:2]
    model = wick.load(MLP)
    result = model(*first.inputs)
    second.run(model)
    model.release_memory()
    del model
    first.check(result)
    assert result.flags.owndata and result.flags.writeable and result.flags.c_contiguous


def test_an_input_that_the_model_changes_is_left_alone():
    [case, *_] = CASES["mutated_input_portable.pte"]
    inputs = [array.copy() for array in case.inputs]
    case.check(wick.load(FIXTURES / "mutated_input_portable.pte")(*inputs))
    np.testing.assert_array_equal(inputs, case.inputs)


def test_constant_methods_give_python_values():
    model = wick.load(FIXTURES / "two_methods_portable.pte")
    names = ["get_max_seq_len", "get_scale", "use_kv_cache"]
    assert [type(model.run(name)) for name in names] == [int, float, bool]
    assert set(model.methods) == {"encode", "decode", "get_eos_ids", *names}


def test_describes_inputs_and_outputs():
    model = wick.load(FIXTURES / "transformer_portable.pte")
    assert model.inputs() == (wick.ValueInfo("", "int64", (1, 32), dynamic=True, value=None),)
    assert [(info.dtype, info.dynamic) for info in model.outputs()] == [("float32", True)]
    inputs = wick.load(FIXTURES / "scalar_inputs_portable.pte").inputs("forward")
    assert [str(info) for info in inputs] == ["float32 [4]", "3", "0.5", "True"]


def test_traces_each_call_as_the_file_has_it():
    [case, *_] = CASES["mlp_portable.pte"]
    calls = wick.load(MLP, optimize=False)._trace("forward", *case.inputs)
    assert [(index, name.removeprefix("aten::")) for index, name, _ in calls] == list(
        enumerate(["permute_copy.out", "addmm.out", "relu.out", "permute_copy.out", "addmm.out"])
    )
    [before], [after], [last] = calls[1][2], calls[2][2], calls[4][2]
    assert before.min() < 0
    np.testing.assert_array_equal(after, np.maximum(before, 0))
    case.check(last)


def test_a_trace_is_in_c_order_and_leaves_the_state_alone():
    [case] = CASES["channels_last_portable.pte"]
    case.check(
        wick.load(FIXTURES / "channels_last_portable.pte", optimize=False)._trace("forward", *case.inputs)[
            -1
        ][2][0]
    )
    model = wick.load(FIXTURES / "kv_cache_portable.pte")
    model._trace("forward", *CASES["kv_cache_portable.pte"][0].inputs)
    assert not model.state()[0].any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: wick.load("absent.pte"),
            wick.NotFoundError,
            "cannot read 'absent.pte': there is no such file",
        ),
        (lambda: wick.load("a\0b"), wick.NotFoundError, "no such file"),
        (lambda: wick.load(FIXTURES), wick.IoError, "it is a folder"),
        (lambda: wick.load(b""), wick.InvalidProgramError, "."),
        (lambda: wick.load(MLP.read_bytes()[:200]), wick.InvalidProgramError, "."),
        (lambda: wick.load(None), TypeError, "NoneType"),
        (lambda: wick.load(MLP, data=b"junk"), wick.InvalidProgramError, "data buffer 0"),
        (lambda: wick.load(MLP, threads=-1), wick.InvalidArgumentError, "threads is -1"),
        (lambda: wick.load(MLP, threads=1.5), TypeError, "threads must be an int"),
        (lambda: wick.load(MLP, threads=1000), wick.InvalidArgumentError, "the limit is 256"),
        (lambda: wick.load(MLP, memory_limit=8).load_method(), wick.LimitExceededError, "limit"),
        (lambda: wick.load(MLP, limits={"instructions": 2}), wick.LimitExceededError, "instructions"),
        (lambda: wick.load(MLP, limits={"arena": 2}), wick.NotFoundError, "'arena_bytes'"),
        (lambda: wick.load(MLP).run("decode"), wick.NotFoundError, "(?s)decode.*forward"),
        (lambda: wick.load(MLP).run(np.zeros((2, 8))), TypeError, "Name the method first"),
        (lambda: pickle.dumps(wick.load(MLP)), TypeError, "Use clone"),
        (
            lambda: wick.load(FIXTURES / "missing_operators.pte").load_method(),
            wick.UnsupportedError,
            "acme::sharpen.out",
        ),
    ],
)
def test_failures_are_exceptions_with_a_message(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_damaged_file_gives_a_result_or_an_error():
    random = np.random.default_rng(0)
    whole = (FIXTURES / "sessions/named_portable.pte").read_bytes()
    [case] = CASES["sessions/named_portable.pte"]
    failures = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(256)
        try:
            model = wick.load(damaged, threads=1, memory_limit=2**24)
            for method in model.methods:
                repr([str(info) for info in model.inputs(method)]).encode()
                model.run(method, *case.inputs)
        except wick.Error as error:
            failures += 1
            assert str(error).encode()
    assert 0 < failures < 300
