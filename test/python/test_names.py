"""Inputs and outputs by name."""

import pickle

import numpy as np
import pytest

import wick
from recorded import CASES, FIXTURES

model = wick.load(FIXTURES / "sessions/named_portable.pte")
[case] = CASES["sessions/named_portable.pte"]
x, ids, mask, *past = case.inputs


def test_lists_the_names():
    assert [info.name for info in model.inputs()] == ["", "ids", "mask", "past.0", "past.1"]
    assert [info.name for info in model.outputs()] == ["scores", "next.first", "next.second"]


def test_takes_named_inputs_in_any_order_and_nested():
    case.check(model(x, past=past, mask=mask, ids=ids))
    case.check(model.run("forward", x, mask=mask, ids=ids, **{"past.1": past[1], "past.0": past[0]}))


def test_unnamed_inputs_take_the_positions_that_are_free():
    case.check(model(x, mask, *past, ids=ids))


def test_gives_outputs_by_name_and_by_position():
    outputs = pickle.loads(pickle.dumps(model(*case.inputs)))
    scores, first, second = outputs
    assert outputs["scores"] is scores and outputs["next.second"] is outputs[-1] is second
    assert list(dict(outputs)) == ["scores", "next.first", "next.second"]
    assert "scores" in outputs and "logits" not in outputs
    np.testing.assert_array_equal(first, past[1] - x)
    with pytest.raises(wick.NotFoundError, match="no value is named 'logits'.\nThe names are 'scores', "):
        outputs["logits"]


@pytest.mark.parametrize(
    ("named", "message"),
    [
        (
            {"idz": ids, "mask": mask, "past": past},
            "no input of 'forward' is named 'idz'.\nThe names are 'ids', ",
        ),
        (
            {"mask": mask, "past": past},
            r"takes 5 inputs, but was given 4.\nPass float32 \[2, 3\]; 'ids': float32",
        ),
        ({"ids": ids, "mask": mask, "past": past * 2}, "is named 'past.2'"),
        ({"ids": ids, "past": past, "past.0": x}, "'past.0' of 'forward' is given twice"),
        ({"ids": ids, "mask": mask > 0, "past": past}, "input 'mask' of 'forward' has dtype bool"),
    ],
)
def test_refuses_wrong_names(named, message):
    with pytest.raises(wick.Error, match=message):
        model(x, **named)


def test_says_when_a_file_has_no_names():
    with pytest.raises(wick.NotFoundError, match="The file has no names, so go by position"):
        wick.load(FIXTURES / "mlp_portable.pte")(x=np.zeros((2, 8), np.float32))
