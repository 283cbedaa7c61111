"""Exports SmolLM2 in three ways, and checks the replies of `wick chat` against those of transformers."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

from wick_tools import command, example, pretrained
from wick_tools.text import cases, official

PROMPTS = [
    "What is the capital of France?",
    "Name two things to see there.",
    "Translate your last answer into French.",
]
CONTEXT = 1024
# The official exporters take minutes for all 30 layers. With so few, the replies are nonsense, but must be
# the same nonsense.
OFFICIAL_LAYERS = 2


def with_optimum(model: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        options = {"use_custom_sdpa": True, "use_custom_kv_cache": True, "max_seq_len": CONTEXT}
        return official.with_optimum(Path(folder), "text-generation", **options)


def check(program: Path, model: Any, args: argparse.Namespace, *, show: bool) -> None:
    folder = pretrained.settings_folder(pretrained.SMOLLM2)
    words = [
        args.wick,
        "chat",
        program,
        "--tokenizer",
        folder,
        "--temperature=0",
        f"--max-tokens={args.tokens}",
    ]
    words += [word for prompt in args.prompts for word in ("--prompt", prompt)]
    done = subprocess.run(words, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode != 0:
        sys.exit(f"error: wick chat ended with status {done.returncode}")
    turns = cases.greedy_turns(model, AutoTokenizer.from_pretrained(folder), args.prompts, args.tokens)
    wanted = "".join(turn["content"] + "\n" for turn in turns[1::2])
    if done.stdout != wanted:
        sys.exit(f"error: with {program} wick says {done.stdout!r}, but transformers says {wanted!r}")
    if show:
        print("\n".join(("> " if turn["role"] == "user" else "") + turn["content"] for turn in turns))
    print(f"{program.name}: every reply is that of transformers.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=PROMPTS, help="the user's messages, in turn")
    parser.add_argument("--tokens", type=int, default=48, help="the longest reply (default: %(default)s)")
    command.add_wick_option(parser)
    args = parser.parse_args()
    command.require_wick(parser, args.wick)
    if args.tokens < 1:
        parser.error("--tokens must be at least 1")

    model = pretrained.smollm2()
    check(
        example.cached("smollm2_wick.pte", lambda: official.with_wick(model, CONTEXT)), model, args, show=True
    )
    model.model.layers = model.model.layers[:OFFICIAL_LAYERS]
    model.config.num_hidden_layers = OFFICIAL_LAYERS
    exporters = {
        "export_llm": lambda: official.with_export_llm(model, CONTEXT, most_tokens=127),
        "optimum": lambda: with_optimum(model),
    }
    for name, export in exporters.items():
        check(example.cached(f"smollm2_{name}.pte", export), model, args, show=False)


if __name__ == "__main__":
    main()
