"""The fixtures of test/fixtures, with the results that PyTorch gave."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def _value(item):
    return np.load(FIXTURES / item) if item.endswith(".npy") else json.loads(item)


@dataclass
class Case:
    data: list
    method: str
    rtol: float
    atol: float
    inputs: list
    outputs: list

    def check(self, result):
        results = result if len(self.outputs) > 1 else [result]
        assert len(results) == len(self.outputs)
        for got, want in zip(results, self.outputs, strict=True):
            assert np.shape(got) == want.shape
            assert not isinstance(got, np.ndarray) or got.dtype == want.dtype
            np.testing.assert_allclose(got, want, rtol=self.rtol, atol=self.atol)

    def run(self, session):
        self.check(session.run(self.method, *self.inputs))


def _read_manifests():
    programs = {}
    for manifest in ("manifest.txt", "state/manifest.txt", "threads/manifest.txt", "sessions/sessions.txt"):
        for line in (FIXTURES / manifest).read_text().splitlines():
            if line.startswith("#"):
                continue
            program, data, method, rtol, atol, *lists = line.split(" ")
            inputs, outputs = ([_value(item) for item in items.split(",") if item != "-"] for items in lists)
            data = [] if data == "-" else [FIXTURES / data]
            programs.setdefault(program, []).append(
                Case(data, method, float(rtol), float(atol), inputs, outputs)
            )
    return programs


CASES = _read_manifests()
