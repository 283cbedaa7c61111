"""A chat with a language model."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias, TypedDict, Unpack

from wick import _native
from wick._arguments import Contents, Path, checked_text, contents, count
from wick._model import Model, native_model
from wick._turns import new_lock
from wick.text._tokenizer import ROLES, Message, Role, Tokenizer, native_tokenizer, role_number

Finish: TypeAlias = Literal["end_of_turn", "stop", "max_tokens", "cancelled", "failed"]
# In the order of wick::text::Finish.
_FINISHES: tuple[Finish | None, ...] = (None, "end_of_turn", "stop", "max_tokens", "cancelled", "failed")


class Sampling(TypedDict, total=False):
    """The keyword arguments of a reply. Without any, it always takes the likeliest token."""

    temperature: float
    """0 takes the likeliest token. 1 follows the model's own probabilities."""
    top_k: int
    """Chooses among this many of the likeliest tokens. 0 means all."""
    top_p: float
    """Then among the fewest whose probabilities add up to this."""
    repetition_penalty: float
    """Above 1, tokens that the conversation has had are less likely."""
    seed: int | None
    """The same seed gives the same reply."""
    max_tokens: int
    """0 means no limit but the context's."""
    stop: str | Iterable[str]
    """The reply ends before the first of these that it would contain."""


@dataclasses.dataclass(frozen=True, slots=True)
class ReplyInfo:
    """About the latest reply."""

    finish: Finish | None
    """None while it goes on, or if there has been none."""
    prompt_tokens: int
    read_tokens: int
    """Those of the prompt that the cache did not have yet."""
    reply_tokens: int
    guessed_tokens: int
    """Those of the reply that speculation guessed, so that they took no run."""
    dropped_messages: int
    """The oldest ones, which the model no longer sees."""
    context: int
    """The most tokens that the prompt and the reply may have together."""


class Conversation:
    """Keeps the model's cache, so each turn reads only what is new. Any number of them share one model.

    Any thread may call it, and calls take turns.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer | Path,
        *,
        chat_template: str = "",
        drop_oldest_turns: bool = False,
        speculate: bool = True,
        context: int = 0,
        threads: int | None = None,
    ) -> None:
        """Starts with no messages.

        Args:
            chat_template: Jinja, as transformers takes it. By default, that of the tokenizer's folder.
            drop_oldest_turns: When the context is full, forgets the oldest turns in place of failing.
            speculate: Guesses tokens from the conversation's own text, if the export allows that.
            context: The most tokens that the model is given. 0 means all that the export has room for.
            threads: By default, as many as the model has.
        """
        with native_model(model, threads) as (native, threads):
            conversation = _native.Conversation.start(
                native,
                native_tokenizer(tokenizer),
                checked_text("chat_template", chat_template),
                bool(drop_oldest_turns),
                bool(speculate),
                count("context", context),
                threads,
            )
        self._adopt(conversation)

    def _adopt(self, conversation: _native.Conversation) -> None:
        self._conversation = conversation
        self._turn = new_lock()
        self._latest_reply = object()

    def add(self, role: Role, text: str) -> None:
        """Adds a message that needs no reply: the system message, or one of an earlier chat."""
        with self._turn:
            self._conversation.add(role_number(role), checked_text("the message", text))

    def stream(self, text: str, **sampling: Unpack[Sampling]) -> Iterator[str]:
        """Adds the user's message, and gives the reply piece by piece. The model runs as it is read.

        It need not be read to its end. The next change to the conversation ends it where it is.
        """
        if unknown := sampling.keys() - Sampling.__annotations__:
            raise TypeError(f"{min(unknown)!r} is not one of {', '.join(Sampling.__annotations__)}")
        seed, stop = sampling.get("seed"), sampling.get("stop", ())
        with self._turn:
            self._conversation.ask(
                checked_text("the message", text),
                float(sampling.get("temperature", 0)),
                count("top_k", sampling.get("top_k", 0)),
                float(sampling.get("top_p", 1)),
                float(sampling.get("repetition_penalty", 1)),
                None if seed is None else count("seed", seed, 2**64 - 1),
                count("max_tokens", sampling.get("max_tokens", 0)),
                [checked_text("a stop string", each) for each in ([stop] if isinstance(stop, str) else stop)],
            )
            reply = self._latest_reply = object()
        return iter(lambda: self._next_piece(reply), "")

    def _next_piece(self, reply: object) -> str:
        with self._turn:
            return self._conversation.next() if reply is self._latest_reply else ""

    def reply(self, text: str, **sampling: Unpack[Sampling]) -> str:
        """Adds the user's message, and gives the whole reply."""
        with self._turn:
            return "".join(self.stream(text, **sampling))

    def cancel(self) -> None:
        """Ends the reply in progress soon, from any thread. Its text so far is kept."""
        self._conversation.cancel()

    @property
    def messages(self) -> list[Message]:
        """A copy of all messages, with the reply in progress as far as it has been read."""
        with self._turn:
            return [{"role": ROLES[role], "content": text} for role, text in self._conversation.messages()]

    @property
    def reply_info(self) -> ReplyInfo:
        with self._turn:
            finish, *counts = self._conversation.reply_info()
        return ReplyInfo(_FINISHES[finish], *counts)

    def rewind(self, keep: int) -> None:
        """Keeps only the first `keep` messages. As in a slice, -2 drops the last two."""
        with self._turn:
            self._conversation.rewind(count("keep", max(keep + len(self.messages), 0) if keep < 0 else keep))

    def fork(self) -> "Conversation":
        """Another conversation with a copy of the messages and the cache."""
        with self._turn:
            conversation = self._conversation.fork()
        copy = object.__new__(Conversation)
        copy._adopt(conversation)
        return copy

    def save(self) -> bytes:
        """The messages and the cache, for `restore()`."""
        with self._turn:
            return self._conversation.save()

    def restore(self, saved: Contents) -> None:
        """Takes what a conversation with this model has saved, in any process. A refusal changes nothing."""
        with self._turn:
            self._conversation.restore(contents("a saved conversation", saved))
