"""A tiny Llama that has learned a few replies by heart, so that its choices are never close."""

import random
from pathlib import Path
from typing import Any

import torch
from tokenizers import pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM

from wick_tools.export import to_edge
from wick_tools.text import cases, official, templates, vocabularies

CONTEXT = 192
QUOTE = "a small flame eats wax, and the hot wax climbs up through each thin cord to feed it all night long"
REPLIES = {
    "What is a wick?": "A wick is the cord of a candle.",
    "And in Japanese?": "It is \u82af, in a \u874b\u71ed \U0001f56f.",
    f"Repeat: {QUOTE}": QUOTE,
    "Be odd.": "\x1b[31mred\x07 \x9b0m\rtab\tand\nline",
}


def write_tokenizer(folder: Path) -> Any:
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    corpus = [text for turn in REPLIES.items() for text in turn if text.isascii()]
    corpus += ["system\nBe brief.", "user\nassistant"] * 9
    backend = vocabularies.byte_level(steps, ["<|im_start|>", "<|im_end|>"], corpus, 334)
    config = {"eos_token": "<|im_end|>", "chat_template": templates.CHATML}
    return vocabularies.write_folder(folder, backend, config)


def train(tokenizer: Any) -> Any:
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    config = LlamaConfig(**sizes, **tokens, num_key_value_heads=2, max_position_embeddings=CONTEXT)
    model, rng, steps = LlamaForCausalLM(config), random.Random(0), 600

    def sample() -> list[int]:
        turns = rng.choices(list(REPLIES.items()), [3, 3, 2, 2], k=12)
        chat = [{"role": "system", "content": rng.choice(["Be brief.", "Be kind."])}]
        for turn in turns:
            chat += [
                {"role": role, "content": text}
                for role, text in zip(("user", "assistant"), turn, strict=True)
            ]
        return list(tokenizer.apply_chat_template(chat)["input_ids"][:CONTEXT])

    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    with torch.enable_grad():
        for _ in range(steps):
            batch = torch.tensor([sample() for _ in range(4)])
            model(batch, labels=batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return model.eval()


class Recurrent(torch.nn.Module):
    """Its state is a sum over all tokens, which no position can take back, in the shape of a cache.

    It also takes int32, gives float16, and has no metadata.
    """

    sums: torch.Tensor

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embedding, self.head = torch.nn.Embedding(vocabulary, 4), torch.nn.Linear(4, vocabulary)
        self.head.bias.data[128:] = self.head.bias.data[94:128] = -50  # It writes only printable ASCII.
        self.register_buffer("sums", torch.zeros(CONTEXT, 4))

    def forward(self, tokens: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        sums = self.sums[0] + self.embedding(tokens.long())[0].cumsum(0)
        self.sums.copy_(sums[-1].expand_as(self.sums))
        return self.head(sums.sin()[None] + 0 * position).half()


class Uncached(torch.nn.Module):
    """The same with no state, so it takes the whole sequence, and gives only the last logits."""

    def __init__(self, model: Recurrent) -> None:
        super().__init__()
        self.embedding, self.head = model.embedding, model.head

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.embedding(tokens).sum(1).sin())


def write_recurrent(folder: Path, tokenizer: Any) -> cases.Chat:
    model = Recurrent(len(tokenizer))
    uncached, tokens = Uncached(model), torch.ones(1, 3, dtype=torch.int32)
    count = {1: torch.export.Dim("count", max=CONTEXT)}
    programs = {
        "recurrent": torch.export.export(
            model, (tokens, tokens[0, :1].clone()), dynamic_shapes=(count, None)
        ),
        "uncached": torch.export.export(uncached, (tokens.long(),), dynamic_shapes=(count,)),
    }
    for name, program in programs.items():
        (folder / f"{name}.pte").write_bytes(to_edge(program).to_executorch().buffer)
    chat: cases.Chat = []
    for prompt in list(REPLIES)[:2]:
        chat.append({"role": "user", "content": prompt})
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
        for _ in range(8):
            ids.append(int(uncached(torch.tensor([ids])).argmax()))
        chat.append({"role": "assistant", "content": tokenizer.decode(ids[-8:])})
    return chat


def write_answers(folder: Path, model: Any, tokenizer: Any) -> None:
    turns = cases.greedy_turns(model, tokenizer, list(REPLIES)[:3], 80)
    if [turn["content"] for turn in turns[1::2]] != list(REPLIES.values())[:3]:
        raise RuntimeError(f"the model has not learned its replies: {turns}")
    answers = {
        "turns": turns,
        "odd": cases.greedy_turns(model, tokenizer, ["Be odd."], 80),
        "penalized": cases.greedy_turns(model, tokenizer, list(REPLIES)[:1], 12, repetition_penalty=5.0),
        "recurrent": write_recurrent(folder, tokenizer),
    }
    cases.write_json(folder / "chat.json", answers)


def write_exports(folder: Path, model: Any, scratch: Path) -> None:
    model.save_pretrained(scratch)
    options = {"use_custom_sdpa": True, "use_custom_kv_cache": True, "max_seq_len": CONTEXT}
    (folder / "chat_optimum.pte").write_bytes(official.with_optimum(scratch, "text-generation", **options))
    (folder / "chat_export_llm.pte").write_bytes(official.with_export_llm(model, CONTEXT, most_tokens=15))
    (folder / "chat_static.pte").write_bytes(official.with_export_llm(model, CONTEXT, most_tokens=1))
    (folder / "chat.pte").write_bytes(official.with_wick(model, CONTEXT))
