"""Ranks sentences by their likeness to the first with MiniLM on wick, and checks against PyTorch."""

import argparse
import sys

import torch
from transformers import AutoTokenizer

import wick
from wick_tools import pretrained
from wick_tools.files import cache_dir

MAX_TOKENS = 256
SENTENCES = [
    "How do I run a neural network on a phone?",
    "Hello.",
    "Mobile devices can do machine learning inference without a server.",
    "The bread needs another ten minutes in the oven.",
    "A small runtime loads the exported model, plans its memory ahead of time and runs each layer on the "
    "handset's own processor, so the data never leaves the device.",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES, help=f"each cut to {MAX_TOKENS} tokens")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(pretrained.MINILM)
    model = pretrained.SentenceEncoder()

    def tokenize(sentence: str) -> tuple[torch.Tensor, torch.Tensor]:
        encoded = tokenizer(sentence, return_tensors="pt", truncation=True, max_length=MAX_TOKENS)
        return encoded["input_ids"], encoded["attention_mask"]

    shape = {1: torch.export.Dim("length", max=MAX_TOKENS)}
    path = cache_dir("examples") / "minilm.pte"
    encoder = wick.load(wick.export(model, tokenize(SENTENCES[0]), path, dynamic_shapes=[shape, shape]))
    embeddings, agreements, rows = [], [], []
    for sentence in args.sentences:
        inputs = tokenize(sentence)
        embeddings.append(encoder(*inputs))
        agreements.append(pretrained.cosine(embeddings[-1], model(*inputs).detach().numpy()))
        rows.append((pretrained.cosine(embeddings[0], embeddings[-1]), inputs[0].numel(), sentence))

    print("likeness tokens")
    for likeness, tokens, sentence in sorted(rows, reverse=True):
        print(f"{likeness:8.3f} {tokens:6}  {sentence}")
    if not all(agreement > pretrained.MIN_COSINE for agreement in agreements):
        sys.exit(f"error: wick and PyTorch disagree; the cosines of their embeddings are {agreements}")
    print(f"Each embedding matches PyTorch's, with a cosine of at least {min(agreements):.7f}.")


if __name__ == "__main__":
    main()
