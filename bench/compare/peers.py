"""The runner of the other runtimes, through their Python bindings. runner.py describes the requests.

Usage: python -m bench.compare.peers RUNTIME MODEL THREADS OUTPUT.npy INPUT.npy...
Only `execute` is timed, so handing over the inputs and fetching the output cost a peer nothing.
"""

import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np


class Peer(ABC):
    """Making one imports its libraries, which counts neither as loading nor as the model's memory."""

    @abstractmethod
    def load(self, path: str, threads: int) -> None: ...

    @abstractmethod
    def set_inputs(self, inputs: list[np.ndarray]) -> None: ...

    @abstractmethod
    def execute(self) -> None: ...

    @abstractmethod
    def output(self) -> np.ndarray: ...


class ExecuTorch(Peer):
    def __init__(self) -> None:
        self.torch = import_module("torch")
        self.library = import_module("executorch.extension.pybindings.portable_lib")
        # Importing these kernels' modules would import the whole exporter too.
        package = Path(str(self.library.__file__)).parents[2]
        for folder in ("kernels/quantized", "extension/llm/custom_ops"):
            self.torch.ops.load_library(next((package / folder).glob("*_aot_lib.*")))
        self.torch.set_num_threads(1)  # Its own pool does the work.

    def load(self, path: str, threads: int) -> None:
        self.library._unsafe_reset_threadpool(threads)
        if (started := self.library._threadpool_get_thread_count()) != threads:
            sys.exit(f"error: ExecuTorch has {started} threads, and not {threads}")
        self.program = self.library._load_program(path)
        self.method = self.program.load_method("forward")

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        self.inputs = [self.torch.from_numpy(array) for array in inputs]  # The method may borrow them.
        self.method.set_inputs(self.inputs)

    def execute(self) -> None:
        self.method.execute()

    def output(self) -> np.ndarray:
        return self.method.get_outputs()[0].numpy()


class OnnxRuntime(Peer):
    def __init__(self) -> None:
        self.library = import_module("onnxruntime")

    def load(self, path: str, threads: int) -> None:
        options = self.library.SessionOptions()
        options.graph_optimization_level = self.library.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self.session = self.library.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.binding = self.session.io_binding()
        self.binding.bind_output(self.session.get_outputs()[0].name)

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        for declared, array in zip(self.session.get_inputs(), inputs, strict=True):
            self.binding.bind_cpu_input(declared.name, array)

    def execute(self) -> None:
        self.session.run_with_iobinding(self.binding)

    def output(self) -> np.ndarray:
        return self.binding.copy_outputs_to_cpu()[0]


class LiteRt(Peer):
    def __init__(self) -> None:
        self.library = import_module("ai_edge_litert.interpreter")

    def load(self, path: str, threads: int) -> None:
        self.interpreter = self.library.Interpreter(model_path=path, num_threads=threads)
        self.interpreter.allocate_tensors()  # This applies its XNNPACK delegate.

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        in_order = sorted(self.interpreter.get_input_details(), key=lambda declared: declared["name"])
        for declared, array in zip(in_order, inputs, strict=True):
            self.interpreter.set_tensor(declared["index"], array.astype(declared["dtype"]))

    def execute(self) -> None:
        self.interpreter.invoke()

    def output(self) -> np.ndarray:
        return self.interpreter.get_tensor(self.interpreter.get_output_details()[0]["index"])


class Ncnn(Peer):
    def __init__(self) -> None:
        self.library = import_module("ncnn")

    def load(self, path: str, threads: int) -> None:
        self.net = self.library.Net()
        options = self.net.opt
        options.num_threads = threads
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        options.use_bf16_storage = options.use_vulkan_compute = False
        # Without pools that last, it asks the system for its memory again in every run.
        self.pools = self.library.UnlockedPoolAllocator(), self.library.PoolAllocator()
        options.blob_allocator, options.workspace_allocator = self.pools
        if self.net.load_param(str(Path(path).with_suffix(".param"))) or self.net.load_model(path):
            sys.exit(f"error: ncnn cannot load {path}")

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        self.extractor = self.net.create_extractor()
        for i, array in enumerate(inputs):
            sample = array[0].astype(np.int32 if array.dtype == np.int64 else array.dtype)  # It has no batch.
            self.extractor.input(f"in{i}", self.library.Mat(sample).clone())

    def execute(self) -> None:
        status, self.result = self.extractor.extract("out0")
        if status != 0:
            sys.exit(f"error: ncnn failed with status {status}")

    def output(self) -> np.ndarray:
        return np.array(self.result)[None]


PEERS: dict[str, Callable[[], Peer]] = {
    "executorch": ExecuTorch,
    "onnxruntime": OnnxRuntime,
    "litert": LiteRt,
    "ncnn": Ncnn,
}


def main() -> None:
    runtime, path, threads, output_path, *input_paths = sys.argv[1:]
    # What the libraries print must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    peer, inputs = PEERS[runtime](), [np.load(name) for name in input_paths]
    actions: dict[str, Callable[[], None]] = {
        "load": partial(peer.load, path, int(threads)),
        "run": peer.execute,
        "decode": peer.execute,
        "save": lambda: np.save(output_path, peer.output()),
    }

    def milliseconds(request: str, step: int) -> float:
        if request == "run":
            peer.set_inputs(inputs)
        if request == "decode":
            peer.set_inputs([np.array([[inputs[0][0, step]]]), np.array([inputs[0].size + step])])
        start = time.perf_counter()
        actions[request]()
        return (time.perf_counter() - start) * 1e3

    print(file=answers)
    for request, count in map(str.split, sys.stdin):
        print(*[milliseconds(request, step) for step in range(int(count))], file=answers)


if __name__ == "__main__":
    main()
