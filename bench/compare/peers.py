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
from typing import Any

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


class OpenVino(Peer):
    def __init__(self) -> None:
        # Importing the package's converter would send a usage report.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        self.core = import_module("openvino").Core()

    def load(self, path: str, threads: int) -> None:
        # It would take bfloat16 where the CPU has it.
        options = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "NUM_STREAMS": 1}
        self.request = self.core.compile_model(path, "CPU", options).create_infer_request()

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        for i, array in enumerate(inputs):
            self.request.get_input_tensor(i).data[:] = array

    def execute(self) -> None:
        self.request.infer(share_outputs=True)

    def output(self) -> np.ndarray:
        return self.request.get_output_tensor(0).data


class Mnn(Peer):
    def __init__(self) -> None:
        self.library = import_module("_mnncengine")  # The package around it would send a usage report.

    def load(self, path: str, threads: int) -> None:
        self.interpreter = self.library.Interpreter(path)
        self.session = self.interpreter.createSession({"numThread": threads, "precision": "high"})

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        declared = self.interpreter.getSessionInputAll(self.session)
        # In the order of the file, as MiniLM's tokens come before its mask.
        for tensor, array in zip(reversed(declared.values()), inputs, strict=True):
            narrow = array.astype(np.int32 if array.dtype == np.int64 else array.dtype)
            tensor.copyFrom(self.on_host(tensor, narrow))

    def on_host(self, like: Any, array: np.ndarray) -> Any:
        planar = self.library.Tensor_DimensionType_Caffe
        return self.library.Tensor(like.getShape(), like.getDataType(), array, planar)

    def execute(self) -> None:
        self.interpreter.runSession(self.session)

    def output(self) -> np.ndarray:
        result = self.interpreter.getSessionOutput(self.session)
        copy = self.on_host(result, np.zeros(result.getShape(), np.float32))
        result.copyToHostTensor(copy)
        return np.array(copy.getNumpyData())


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


class LlamaCpp(Peer):
    def __init__(self) -> None:
        self.library = import_module("llama_cpp")
        import_module("llama_cpp._logger").set_verbose(False)
        self.library.llama_backend_init()

    def load(self, path: str, threads: int) -> None:
        self.model = self.library.llama_model_load_from_file(
            path.encode(), self.library.llama_model_default_params()
        )
        options = self.library.llama_context_default_params()
        options.n_ctx = options.n_batch = options.n_ubatch = 512
        options.n_threads = options.n_threads_batch = threads
        self.context = self.library.llama_init_from_model(self.model, options)

    def set_inputs(self, inputs: list[np.ndarray]) -> None:
        tokens, position = inputs[0][0].tolist(), int(inputs[1][0])
        self.library.llama_memory_seq_rm(self.library.llama_get_memory(self.context), 0, position, -1)
        self.tokens = (self.library.llama_token * len(tokens))(*tokens)

    def execute(self) -> None:
        batch = self.library.llama_batch_get_one(self.tokens, len(self.tokens))
        if (status := self.library.llama_decode(self.context, batch)) != 0:
            sys.exit(f"error: llama.cpp failed with status {status}")

    def output(self) -> np.ndarray:
        count = self.library.llama_vocab_n_tokens(self.library.llama_model_get_vocab(self.model))
        return np.ctypeslib.as_array(self.library.llama_get_logits_ith(self.context, -1), (1, count)).copy()


PEERS: dict[str, Callable[[], Peer]] = {
    "executorch": ExecuTorch,
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "mnn": Mnn,
    "litert": LiteRt,
    "ncnn": Ncnn,
    "llama_cpp": LlamaCpp,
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
        if request.startswith("prompt"):
            peer.set_inputs([inputs[0][:, : int(request.removeprefix("prompt"))].copy(), inputs[1]])
        action = peer.execute if request.startswith("prompt") else actions[request]
        start = time.perf_counter()
        action()
        return (time.perf_counter() - start) * 1e3

    print(file=answers)
    for request, count in map(str.split, sys.stdin):
        print(*[milliseconds(request, step) for step in range(int(count))], file=answers)


if __name__ == "__main__":
    main()
