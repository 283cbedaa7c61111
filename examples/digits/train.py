"""Trains the digit classifier, and writes it and three held-out samples beside this script.

digits.pte is the float form and digits_int8.pte the quantized one. Each has a .bpte, which bundles it with
PyTorch's outputs for ten held-out images.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (1998), from the UCI Machine Learning Repository, under the CC BY 4.0 licence.
"""

from pathlib import Path

import torch
from executorch.devtools import BundledProgram
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer
from sklearn.datasets import load_digits
from torch import nn

from wick_tools.export import to_edge
from wick_tools.quantize import quantize

FOLDER = Path(__file__).parent
HELD_OUT = 360
SAMPLES = 3
BUNDLED = 10
CALIBRATION = 256
INK = 16  # The value of a fully inked pixel.


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 12, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(12, 24, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(24 * 2 * 2, 10),
    )


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    for _ in range(30):
        for batch in torch.randperm(len(images)).split(32):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch], label_smoothing=0.02).backward()
            optimizer.step()


def write_sample(path: Path, image: torch.Tensor) -> None:
    """As a plain-text PGM image."""
    rows = [" ".join(f"{round(pixel * INK):2}" for pixel in row) for row in image[0].tolist()]
    path.write_text("\n".join([f"P2 8 8 {INK}", *rows]) + "\n")


@torch.no_grad()
def write_form(name: str, model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    inputs = [image.clone() for image in images.split(1)]
    outputs = [model(image) for image in inputs]
    right = int((torch.cat(outputs).argmax(1) == labels).sum())
    print(f"{name}: {right} of {len(labels)} held-out digits are classified correctly")

    program = to_edge(torch.export.export(model, (inputs[0],))).to_executorch()
    cases = [MethodTestCase([inputs[i]], [outputs[i]]) for i in range(BUNDLED)]
    bundle = BundledProgram(program, [MethodTestSuite("forward", cases)])
    (FOLDER / f"{name}.pte").write_bytes(program.buffer)
    (FOLDER / f"{name}.bpte").write_bytes(serialize_from_bundled_program_to_flatbuffer(bundle))


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / INK
    labels = torch.tensor(digits.target)

    model = make_model()
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    classifier = nn.Sequential(model, nn.Softmax(dim=1)).eval()
    quantized = quantize(classifier, [(image.clone(),) for image in images[:CALIBRATION].split(1)])

    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    write_form("digits", classifier, images, labels)
    write_form("digits_int8", quantized, images, labels)
    for image, label in zip(images[:SAMPLES], labels, strict=False):
        write_sample(FOLDER / f"sample_{int(label)}.pgm", image)


if __name__ == "__main__":
    main()
