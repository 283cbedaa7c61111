"""What importing the package does, and what it ships."""

import ast
import ctypes
from pathlib import Path

import pytest

import wick
from processes import run_script
from wick import _native


def test_importing_it_imports_no_pytorch():
    assert run_script("from wick import *; print('torch' in sys.modules)") == "False\n"


@pytest.mark.parametrize("name", ["export", "compare"])
def test_names_the_extra_when_the_exporter_is_missing(name):
    printed = run_script(f"""
        sys.modules["executorch"] = None
        try:
            wick.{name}
        except ModuleNotFoundError as error:
            print(error)
    """)
    assert printed.startswith(f"wick.{name} needs") and "wick[export]" in printed


def test_the_stub_lists_what_the_native_module_has():
    def check(body, owner):
        declared = {node.target.id for node in body if isinstance(node, ast.AnnAssign)}
        declared |= {node.name for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
        assert declared == {name for name in vars(owner) if not name.startswith("_")}
        for node in body:
            if isinstance(node, ast.ClassDef):
                check(node.body, getattr(owner, node.name))

    package = Path(wick.__file__).parent
    check(ast.parse((package / "_native.pyi").read_text()).body, _native)
    assert (package / "py.typed").exists()


def test_hides_the_libraries_that_pytorch_has_too():
    library = ctypes.CDLL(_native.__file__)
    assert hasattr(library, "PyInit__native")
    for name in ("pthreadpool_create", "xnn_initialize", "cpuinfo_initialize"):
        assert not hasattr(library, name)
