"""What `tokenizers` and transformers make of seeded random text and chats, as test/text reads it."""

import json
import random
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

Chat = list[dict[str, str]]

# fmt: off
WORDS = [
    "the", "The", "candle", "wick", "burns", "I'll", "DON'T", "it's", "we'Ve", "camelCase", "x_1", "3",
    "1234567", "3.14", "...", "?!", "(a)", "->", "<", "|>", "</", "\\n", '"', "'", "#", "a/b", "\0",
    "\x1b[0m", "\x7f", "na\u00efve", "nai\u0308ve", "e\u0323\u0301", "e\u0301\u0323", "\u0301", "\u212b",
    "\ufb01", "\u017f", "\u0130", "\u041f\u0440\u0438\u0432\u0435\u0442", "\u0645\u0631\u062d\u0628\u0627",
    "\u0928\u092e\u0938\u094d\u0924\u0947", "\u0e2a\u0e27\u0e31\u0e2a", "\u874b\u71ed", "\u3053\u3093",
    "\u304b\u3099", "\ud55c\uae00", "\u1112\u1161\u11ab", "\U00020bb7", "\u0663\u0664", "\u00b2", "\u2167",
    "\uff11", "\U0001f56f\ufe0f", "\U0001f44d\U0001f3fd", "\U0001f468\u200d\U0001f469\u200d\U0001f467",
    "\U0001f1ef\U0001f1f5", "\u2581", "\u0120", "\ufffd", "\ufeff",
]
SPACES = [
    " ", " ", " ", " ", "", "", "  ", "     ", "\n", "\n\n", "\r\n", " \n ", "\t", "\x0b", "\x1c", "\x85",
    "\u00a0", "\u1680", "\u180e", "\u2003", "\u200b", "\u2028", "\u202f", "\u3000",
]
# fmt: on


def random_text(rng: random.Random, extra: list[str]) -> str:
    def word() -> str:
        if rng.random() < 0.08:  # Any character of the first three planes, assigned or not.
            return chr(rng.choice([rng.randrange(0xD800), rng.randrange(0xE000, 0x30000)]))
        return rng.choice(extra if extra and rng.random() < 0.15 else WORDS)

    return rng.choice(SPACES) + "".join(word() + rng.choice(SPACES) for _ in range(rng.randrange(8)))


def text_cases(backend: Any, count: int) -> list[dict[str, Any]]:
    """`backend` is a tokenizers.Tokenizer. `plain` has no special token, and `ids` has them all."""
    rng = random.Random(0)
    added = [token.content for token in backend.get_added_tokens_decoder().values()]
    cases = []
    for _ in range(count):
        text = random_text(rng, added)
        backend.encode_special_tokens = True
        plain = backend.encode(text, add_special_tokens=False).ids
        backend.encode_special_tokens = False
        ids = backend.encode(text).ids
        cases.append({"text": text, "plain": plain, "ids": ids, "decoded": backend.decode(ids, False)})
    return cases


def chat_cases(tokenizer: Any, count: int, template: str | None = None) -> list[dict[str, Any]]:
    """A chat that the template refuses has no ids."""
    rng = random.Random(1)
    cases = []
    for number in range(count):
        roles = ["system"] * (number % 2) + ["user", "assistant"] * (number % 3) + ["user"]
        chat = [{"role": role, "content": random_text(rng, ["<think>", "</think>"])} for role in roles]
        try:
            ids = tokenizer.apply_chat_template(chat, chat_template=template, add_generation_prompt=True)
            cases.append({"messages": chat, "ids": ids["input_ids"]})
        except TemplateError:
            cases.append({"messages": chat, "ids": None})
    return cases


def greedy_turns(model: Any, tokenizer: Any, prompts: list[str], most_tokens: int, **options: Any) -> Chat:
    chat: Chat = []
    for prompt in prompts:
        chat.append({"role": "user", "content": prompt})
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=most_tokens, do_sample=False, **options)
        reply = tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        chat.append({"role": "assistant", "content": reply})
    return chat


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")
