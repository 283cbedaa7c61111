"""Torch tensors. tools/python_check.sh has no PyTorch, and skips these."""

import numpy as np
import pytest

import wick
from recorded import CASES, FIXTURES

torch = pytest.importorskip("torch")
echo = wick.load(FIXTURES / "python/echo.pte", threads=1)


def check_echo(tensor):
    got = torch.from_numpy(echo.run(str(tensor.dtype).removeprefix("torch."), tensor))
    assert got.dtype == (torch.float32 if tensor.dtype == torch.bfloat16 else tensor.dtype)
    assert torch.equal(got, tensor.permute(0, 2, 1).to(got.dtype))


@pytest.mark.parametrize("dtype", ["bool", "int64", "float16", "bfloat16", "float32", "complex64"])
def test_reads_any_view_of_a_tensor(dtype):
    torch.manual_seed(0)
    tensor = (torch.randn(4, 5, 6) * 9).relu().to(getattr(torch, dtype))
    for view in (
        tensor,
        tensor.permute(2, 0, 1),
        tensor[1:, ::2, 3:],
        tensor[:, :1].expand(4, 3, 6),
        tensor[:0],
    ):
        check_echo(view)


def test_reads_tensors_with_gradients_and_lazy_signs():
    real, complex = torch.randn(2, 3, 4), torch.randn(2, 3, 4, dtype=torch.complex64)
    assert complex.conj().is_conj() and complex.conj().imag.is_neg()
    for tensor in (torch.nn.Parameter(real), real.requires_grad_() * 2, complex.conj(), complex.conj().imag):
        check_echo(tensor)


@pytest.mark.parametrize("program", ["channels_last_portable.pte", "cnn_xnnpack.pte"])
@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
def test_takes_either_layout_whatever_the_models(program, layout):
    [case, *_] = CASES[program]
    case.check(
        wick.load(FIXTURES / program)(torch.from_numpy(case.inputs[0]).contiguous(memory_format=layout))
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: x.to("meta"), "is on the device 'meta'"),
        (lambda x: x.to_sparse(), "plain, dense"),
        (lambda x: torch._subclasses.FakeTensorMode().from_tensor(x)[1:], "plain, dense"),
        (lambda x: x.to_mkldnn(), "plain, dense"),
        (lambda x: torch.nested.as_nested_tensor(x), "plain, dense"),
        (lambda x: torch.quantize_per_tensor(x, 1, 0, torch.qint8), "plain, dense"),
        (lambda x: x.double(), "has dtype float64"),
        (lambda x: x.bfloat16(), "has dtype bfloat16"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_refuses_a_tensor_that_it_cannot_read(make, message):
    with pytest.raises(wick.InvalidArgumentError, match=message):
        echo.run("float32", make(torch.ones(2, 3, 4)))


def test_binds_a_tensor_which_can_then_not_be_freed_by_resizing():
    session, x = echo.session(), torch.randn(2, 3, 4).bfloat16()
    buffer = torch.zeros(30, dtype=torch.bfloat16)
    session.bind_output(0, buffer, "bfloat16")
    result = session.run("bfloat16", x)
    assert torch.equal(result, x.permute(0, 2, 1)) and result.data_ptr() == buffer.data_ptr()
    with pytest.raises(RuntimeError, match="not resizable"):
        buffer.resize_(10**6)
    with pytest.raises(wick.InvalidArgumentError, match="may not be written to"):
        session.bind_output(0, torch.zeros(30, requires_grad=True), "float32")


def test_sets_state_from_a_tensor():
    model, value = wick.load(FIXTURES / "kv_cache_portable.pte"), torch.randn(4, 6).T
    model.set_state(0, value)
    np.testing.assert_array_equal(model.state()[0], value)
