"""Exports SmolLM2, has the `generate` program answer each prompt, and checks its tokens against PyTorch's."""

import argparse
import subprocess
import sys

import torch
from transformers import AutoTokenizer

from wick_tools import decoder, example, pretrained

PROMPTS = [
    "What is the capital of France?",
    "Write a Python function that reverses a string.",
    "Explain in two sentences why the sky is blue, in words that a child of six would understand.",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    parser.add_argument("--tokens", type=int, default=48, help="the longest answer (default: %(default)s)")
    args = example.parse_arguments(parser)
    generate = args.wick.absolute().parent / "examples/generate/generate"
    if not generate.is_file():
        parser.error(f"{generate} is not built; run `make examples`")
    if args.tokens < 1:
        parser.error("--tokens must be at least 1")

    tokenizer, model = AutoTokenizer.from_pretrained(pretrained.SMOLLM2), pretrained.smollm2()
    program = example.cached_program(
        "smollm2", args.plain, lambda: decoder.export(decoder.Decoder(model), xnnpack=not args.plain)
    )
    for prompt in args.prompts:
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        tokens = inputs["input_ids"][0].tolist()
        if len(tokens) + args.tokens > decoder.CONTEXT:
            sys.exit(
                f"error: a prompt of {len(tokens)} tokens and an answer of {args.tokens} do not fit in the "
                f"cache of {decoder.CONTEXT}; shorten the prompt or lower --tokens"
            )
        numbers = map(str, [args.tokens, tokenizer.eos_token_id, *tokens])
        done = subprocess.run([generate, program, *numbers], stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"error: generate ended with status {done.returncode}")
        answer = [int(word) for word in done.stdout.split()]
        print(f"> {prompt}\n{tokenizer.decode(answer, skip_special_tokens=True)}\n")

        with torch.no_grad():
            wanted = model.generate(**inputs, max_new_tokens=args.tokens, do_sample=False)[0, len(tokens) :]
        if answer != wanted.tolist():
            sys.exit(f"error: wick's tokens are {answer}, but PyTorch's are {wanted.tolist()}")
    print("Every token is the one that PyTorch chooses.")


if __name__ == "__main__":
    main()
