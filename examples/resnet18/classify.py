"""Classifies a photograph with ResNet-18 on wick, and checks the answer against PyTorch's."""

import argparse
import sys
from pathlib import Path

import skimage.data
import timm.data
import torch
from PIL import Image, ImageOps

import wick
from wick_tools import pretrained
from wick_tools.files import cache_dir


def open_photograph(path: Path | None) -> Image.Image:
    if path is None:
        print("Chelsea the cat, by Stefan van der Walt (CC0), from scikit-image")
        return Image.fromarray(skimage.data.chelsea())
    try:
        return ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    except OSError as error:
        sys.exit(f"error: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", type=Path, help="default: a cat")
    args = parser.parse_args()
    photograph = open_photograph(args.photograph)

    model = pretrained.resnet18()
    preprocess = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    pixels = preprocess(photograph).unsqueeze(0)
    program = wick.export(model, pixels, cache_dir("examples") / "resnet18.pte")
    got = wick.load(program)(pixels)
    want = model(pixels).detach().numpy()

    ours, theirs = (torch.from_numpy(logits[0]).softmax(0) for logits in (got, want))
    top = ours.topk(5).indices.tolist()
    classes = timm.data.ImageNetInfo()
    print("    wick  PyTorch")
    for index in top:
        print(f"{ours[index]:8.2%} {theirs[index]:8.2%}  {classes.index_to_description(index)}")

    agreement = pretrained.cosine(got, want)
    if top != theirs.topk(5).indices.tolist() or not agreement > pretrained.MIN_COSINE:
        sys.exit(f"error: wick and PyTorch disagree; the cosine of their logits is {agreement:.7f}")
    print(f"The top 5 are PyTorch's, and the cosine of the logits is {agreement:.7f}.")


if __name__ == "__main__":
    main()
