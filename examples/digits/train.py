"""Trains the digit classifier, and writes digits.pte and three held-out samples beside this script.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (1998), from the UCI Machine Learning Repository, under the CC BY 4.0 licence.
"""

from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

from wick_tools.export import export_pte

FOLDER = Path(__file__).parent
HELD_OUT = 360
SAMPLES = 3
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


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / INK
    labels = torch.tensor(digits.target)

    model = make_model()
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    classifier = nn.Sequential(model, nn.Softmax(dim=1)).eval()
    right = int((classifier(images).argmax(1) == labels).sum())
    print(f"{right} of {HELD_OUT} held-out digits are classified correctly")

    (FOLDER / "digits.pte").write_bytes(export_pte(classifier, (images[:1].clone(),), xnnpack=False))
    for image, label in zip(images[:SAMPLES], labels, strict=False):
        write_sample(FOLDER / f"sample_{int(label)}.pgm", image)


if __name__ == "__main__":
    main()
