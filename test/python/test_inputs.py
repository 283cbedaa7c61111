"""Arrays in every layout, numbers, and what is refused."""

import math

import numpy as np
import pytest

import wick
from recorded import CASES, FIXTURES

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
echo = wick.load(FIXTURES / "python/echo.pte", threads=1)


def check_echo(method, given, elements=None):
    want = np.asarray(given if elements is None else elements).transpose(0, 2, 1)
    got = echo.run(method, given)
    assert (got.shape, got.dtype.name) == (want.shape, want.dtype.name)
    np.testing.assert_array_equal(got, want)


def random_array(random, dtype, shape):
    values = random.integers(0, 2 if dtype == "bool" else 100, shape)
    return (values + 1j * values[::-1] if dtype.startswith("complex") else values).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reads_any_view_of_an_array(dtype):
    random = np.random.default_rng(0)
    for _ in range(200):
        view = random_array(random, dtype, random.integers(1, 7, 3)).transpose(random.permutation(3))
        if random.random() < 0.6:
            view = view[tuple(slice(None, None, random.choice([1, 1, 2, -1, -3])) for _ in range(3))]
        if random.random() < 0.2:
            view = np.broadcast_to(view[:, :1], (view.shape[0], 4, view.shape[2]))
        view.flags.writeable &= random.random() < 0.5
        check_echo(dtype, view)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex64"])
def test_reads_arrays_as_files_have_them(dtype):
    array = random_array(np.random.default_rng(0), dtype, (2, 3, 4))
    check_echo(dtype, array.astype(array.dtype.newbyteorder()))
    check_echo(dtype, np.frombuffer(b"\0" + array.tobytes(), dtype, offset=1).reshape(array.shape))
    for padding in ("u1", "u4"):
        records = np.zeros(array.shape, [("padding", padding), ("value", dtype)])
        records["value"] = array
        check_echo(dtype, records["value"])


def test_reads_an_empty_array():
    check_echo("float32", np.zeros((2, 0, 3), np.float32))


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_reads_any_object_with_dlpack():
    array = np.arange(24, dtype=np.int32).reshape(2, 3, 4)[:, ::2]
    check_echo("int32", OnlyDlpack(array), array)


def test_bfloat16_goes_in_and_out_as_float32():
    exact = np.array([[[1.5, -(2.0**100), np.inf], [np.nan, 0.0078125, 255]]], np.float32)
    check_echo("bfloat16", exact)
    check_echo("bfloat16", exact[:, :, ::-1])
    with pytest.raises(wick.InvalidArgumentError, match="would have to be rounded"):
        echo.run("bfloat16", exact + 2)


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        *[("int64", number) for number in (0, -(2**63), 2**63 - 1, 3.0, True, np.uint8(7), 4 + 0j)],
        *[("float32", number) for number in (2**24, 0.7, -math.inf, math.nan, np.float32(1 / 3), 2**100)],
        *[("bool", True), ("bool", 0), ("uint8", 255), ("float16", 0.1), ("float64", 1 / 3)],
        *[("bfloat16", 0.5), ("complex64", 0.7 - 2j), ("complex128", 3)],
    ],
)
def test_a_number_stands_for_a_tensor_of_one_element(dtype, number):
    want = np.full(
        (1, 1, 1), number if "complex" in dtype else number.real, dtype.replace("bfloat16", "float32")
    )
    np.testing.assert_array_equal(echo.run(f"one_{dtype}", number), want, strict=True)


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        *[("int64", number) for number in (2**63, 2.0**63, 0.5, math.nan, math.inf, 1j)],
        *[("float32", number) for number in (2**24 + 1, 1 / 3, 1e39, 1e-50, 10**400, 10**20)],
        *[("bool", 2), ("uint8", -1), ("uint8", 256), ("int8", np.int64(200)), ("float16", 2049.0)],
        *[("float64", 2**53 + 1), ("bfloat16", 257), ("complex64", 1j / 3)],
    ],
)
def test_a_number_is_never_converted_with_a_loss(dtype, number):
    with pytest.raises(wick.InvalidArgumentError, match="without loss|rounded"):
        echo.run(f"one_{dtype}", number)


def test_a_number_gives_a_position_or_a_sequence_of_one():
    model = wick.load(FIXTURES / "kv_cache_portable.pte")
    for case in CASES["kv_cache_portable.pte"]:
        case.check(model(case.inputs[0], case.inputs[1].item()))
    model = wick.load(FIXTURES / "transformer_portable.pte")
    np.testing.assert_array_equal(model(7), model(np.array([[7]])))


def test_inputs_that_the_export_fixed_must_be_equal():
    x = np.array([1, 2], np.float32)
    np.testing.assert_array_equal(echo.run("fixed", x, None, None), -x)
    with pytest.raises(wick.InvalidArgumentError, match="input 1 of .fixed. has no value in the file"):
        echo.run("fixed", x, "slow", None)
    [case] = CASES["scalar_inputs_portable.pte"]
    model = wick.load(FIXTURES / "scalar_inputs_portable.pte")
    case.check(model(case.inputs[0], np.int32(3), np.float64(0.5), np.True_))
    for wrong in (4, 2**70, x):
        with pytest.raises(wick.InvalidArgumentError, match="input 1 .* fixed it at 3"):
            model(case.inputs[0], wrong, 0.5, True)


GOOD = np.zeros((2, 3, 4), np.float32)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((), r"takes 1 input, but was given 0.\nPass float32 up to \[6, 6, 6\]"),
        ((GOOD, GOOD), "was given 2"),
        ((GOOD.astype(np.float64),), "input 0 of 'float32' has dtype float64, but the model takes float32"),
        ((OnlyDlpack(GOOD.astype(np.int32)),), "has dtype int32, but the model takes float32"),
        ((GOOD.astype(object),), "has dtype object"),
        ((OnlyDlpack(GOOD.astype(object)),), "cannot be read through DLPack"),
        ((GOOD[0],), "has rank 2"),
        ((np.zeros((1,) * 20, np.float32),), "rank"),
        (
            (np.zeros((2, 7, 1), np.float32),),
            "has size 7 in dimension 1, but the model was exported for at most 6",
        ),
        ((np.broadcast_to(np.float32(0), (10**5,) * 3),), "has size 100000 in dimension 0"),
        ((np.ma.masked_equal(GOOD, 0),), "has masked elements"),
        ((GOOD.tolist(),), "is of type list"),
        ((None,), "is of type NoneType"),
        ((b"1234",), "is of type bytes"),
        ((1.0,), "is a number, but the model takes a tensor of more than one element"),
    ],
)
def test_a_bad_input_is_refused_and_the_model_goes_on(inputs, message):
    with pytest.raises(wick.InvalidArgumentError, match=message):
        echo.run("float32", *inputs)
    check_echo("float32", GOOD)


def test_a_failure_inside_the_model_is_an_exception():
    with pytest.raises(ValueError, match="10"):
        wick.load(FIXTURES / "embedding_portable.pte")(np.array([1, 10, 2]))
