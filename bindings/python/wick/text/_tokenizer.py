"""Text to tokens, and back."""

import os
from collections.abc import Iterable
from typing import Literal, TypeAlias, TypedDict

from wick import _native
from wick._arguments import Path, checked_text, count
from wick._errors import InvalidArgumentError

Role: TypeAlias = Literal["system", "user", "assistant"]
ROLES: tuple[Role, ...] = ("system", "user", "assistant")  # In the order of wick::text::Role.


class Message(TypedDict):
    """As transformers has it."""

    role: Role
    content: str


def role_number(role: Role) -> int:
    if role not in ROLES:
        raise InvalidArgumentError(f"{role!r} is not a role.\nUse 'system', 'user' or 'assistant'.")
    return ROLES.index(role)


class Tokenizer:
    """The tokenizer and the chat format of a model's Hugging Face folder. Any thread may use it."""

    def __init__(self, path: Path) -> None:
        """`path` is the folder, or a tokenizer.json or tokenizer.model in it."""
        self._tokenizer = _native.Tokenizer.load(os.fsencode(path))

    def encode(self, text: str, *, add_special: bool = False, parse_special: bool = False) -> list[int]:
        """Gives the tokens of a text.

        Args:
            add_special: Adds the tokens that the model expects around a text.
            parse_special: Reads a name such as "<|im_end|>" as that token. Never set it for users' text.
        """
        return self._tokenizer.encode(checked_text("the text", text), bool(add_special), bool(parse_special))

    def decode(self, tokens: Iterable[int], *, keep_special: bool = False) -> str:
        """Bytes that make no character become U+FFFD."""
        return self._tokenizer.decode(
            [count("a token", token, 2**31 - 1) for token in tokens], bool(keep_special)
        )

    def encode_chat(self, messages: Iterable[Message], *, chat_template: str = "") -> list[int]:
        """The messages in the chat format, up to where the assistant's next reply begins."""
        pairs = [(role_number(each["role"]), checked_text("a message", each["content"])) for each in messages]
        return self._tokenizer.encode_chat(pairs, checked_text("chat_template", chat_template))

    def find(self, name: str) -> int:
        """The token that the vocabulary spells this way."""
        return self._tokenizer.find(checked_text("the name", name))

    def __len__(self) -> int:
        """One more than the highest token."""
        return self._tokenizer.size()


def native_tokenizer(tokenizer: Tokenizer | Path) -> _native.Tokenizer:
    return (tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer(tokenizer))._tokenizer
