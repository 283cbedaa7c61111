"""The models and the contenders, and the names of their files in the cache."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from wick_tools.files import cache_dir, pinned_version

PROMPT_TOKENS = 128
DECODE_STEPS = 32
SHORT_PROMPT = "prompt8"  # A task: the first 8 tokens.


def exports_folder() -> Path:
    return cache_dir(f"bench/executorch-{pinned_version('executorch')}")


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    runtime: str
    suffix: str  # Of the file that it runs.

    @property
    def is_converted(self) -> bool:
        """Its converter and its runtime are in the environment of bench/requirements.txt."""
        return not self.suffix.endswith(".pte")


WICK = Contender("wick", "wick", "wick", "xnnpack.pte")
WICK_PLAIN = Contender("wick_plain", "wick, plain", "wick", "portable.pte")
EXECUTORCH = Contender("executorch", "ExecuTorch", "executorch", "xnnpack.pte")
ONNX_RUNTIME = Contender("onnxruntime", "ONNX Runtime", "onnxruntime", "graph.onnx")
OPENVINO = Contender("openvino", "OpenVINO", "openvino", "graph.onnx")
MNN = Contender("mnn", "MNN", "mnn", "graph.mnn")
LITERT = Contender("litert", "LiteRT", "litert", "float.tflite")
NCNN = Contender("ncnn", "ncnn", "ncnn", "ncnn.bin")
LLAMA_CPP = Contender("llama_cpp", "llama.cpp", "llama_cpp", "q4_0.gguf")
OWN = (WICK, WICK_PLAIN)
PEERS = (EXECUTORCH, ONNX_RUNTIME, OPENVINO, MNN, LITERT, NCNN, LLAMA_CPP)
CONTENDERS = {c.name: c for c in (*OWN, *PEERS)}


class Scheme(Enum):
    """How a model is quantized, and who can run it so."""

    FLOAT = auto()
    INT8 = auto()
    DYNAMIC_INT8 = auto()
    FOUR_BIT = auto()

    @property
    def contenders(self) -> tuple[Contender, ...]:
        if self is Scheme.FOUR_BIT:
            return WICK, EXECUTORCH  # The exporter cannot write it without the partitioner.
        return (*OWN, *PEERS) if self is Scheme.FLOAT else (*OWN, EXECUTORCH, ONNX_RUNTIME, OPENVINO)


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    shape: tuple[int, ...] = (1, 3, 224, 224)  # Of its input.
    scheme: Scheme = Scheme.FLOAT
    takes_tokens: bool = False
    decodes: bool = False
    slow: bool = False  # A turn takes seconds, so it gets half of the rounds.
    on_request: bool = False  # It is for measuring memory, and runs only if it is named.
    left_out: tuple[Contender, ...] = ()

    def file(self, suffix: str) -> Path:
        return exports_folder() / f"{self.name}_{suffix}"

    @property
    def inputs(self) -> list[Path]:
        return sorted(exports_folder().glob(f"{self.name}_input_*.npy"))

    @property
    def tasks(self) -> list[str]:
        """What a runner can be asked to time. The decoder's `run` is its prefill."""
        return ["run", SHORT_PROMPT, "decode"] if self.decodes else ["run"]

    @property
    def expected(self) -> Path:
        """PyTorch's result. A decoder's has a row for its prefill, and one for each step after it."""
        return self.file("output.npy")

    def runs_on(self, contender: Contender) -> bool:
        if contender == LLAMA_CPP:
            return self.decodes
        return contender in self.scheme.contenders and contender not in self.left_out


ALL_MODELS = (
    Model("mobilenet_v2", "MobileNetV2"),
    Model("mobilenet_v3_small", "MobileNetV3-small"),
    Model("efficientnet_b0", "EfficientNet-B0"),
    Model("resnet18", "ResNet-18"),
    Model("detector", "Detector", (1, 3, 320, 320)),
    Model("unet", "U-Net", (1, 3, 128, 128)),
    Model("vocoder", "Vocoder", (1, 80, 32)),
    Model("lstm", "LSTM", (1, 16, 80)),
    # pnnx leaves operators in these two that ncnn lacks: Tensor.to and Tensor.index in the attention mask of
    # one, and Tensor.reshape and torch.unbind in the attention of the other. MNN lacks the first one's IsNaN.
    Model("minilm", "MiniLM-L6", (1, 128), takes_tokens=True, left_out=(NCNN, MNN)),
    # MNN's results for these two are further from PyTorch's than the limit.
    Model("vit_tiny", "ViT-tiny", left_out=(NCNN, MNN)),
    Model("whisper", "Whisper-tiny encoder", (1, 80, 3000), slow=True, left_out=(MNN,)),
    Model("mobilenet_v2_int8", "MobileNetV2 int8", scheme=Scheme.INT8),
    Model("resnet18_int8", "ResNet-18 int8", scheme=Scheme.INT8),
    Model("minilm_int8", "MiniLM-L6 dynamic int8", (1, 128), Scheme.DYNAMIC_INT8, takes_tokens=True),
    Model("mlp_4bit_1", "4-bit MLP, 1 row", (1, 768), Scheme.FOUR_BIT),
    Model("mlp_4bit_64", "4-bit MLP, 64 rows", (64, 768), Scheme.FOUR_BIT),
    Model("decoder", "SmolLM2 4-bit", (1, PROMPT_TOKENS), Scheme.FOUR_BIT, takes_tokens=True, decodes=True),
    Model("unet_1024", "U-Net at 1024 x 1024", (1, 3, 1024, 1024), slow=True, on_request=True),
    Model("vocoder_30s", "Vocoder on 30 s", (1, 80, 2584), slow=True, on_request=True),
)
MODELS = {model.name: model for model in ALL_MODELS}
