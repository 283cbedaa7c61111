"""Tokenizers and conversations, on transformers' recorded answers."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wick
from processes import run_script
from recorded import FIXTURES
from wick.text import Conversation, Tokenizer

TEXT = FIXTURES / "text"
ANSWERS = json.loads((TEXT / "chat.json").read_bytes())
TURNS = ANSWERS["turns"]
PROMPTS, REPLIES = ([turn["content"] for turn in TURNS[start::2]] for start in (0, 1))
model, tokenizer = wick.load(TEXT / "chat_optimum.pte", threads=1), Tokenizer(TEXT / "chat")


@pytest.fixture
def chat():
    return Conversation(model, tokenizer)


@pytest.mark.parametrize("folder", ["chat", "tokenizers/llama3"])
def test_tokenizes_as_transformers_does(folder):
    cases, tokenizer = json.loads((TEXT / folder / "cases.json").read_bytes()), Tokenizer(str(TEXT / folder))
    for case in cases["texts"]:
        assert tokenizer.encode(case["text"]) == case["plain"]
        assert tokenizer.encode(case["text"], add_special=True, parse_special=True) == case["ids"]
        assert tokenizer.decode(np.array(case["ids"]), keep_special=True) == case["decoded"]
    for case in cases["chats"][0]["cases"]:
        assert tokenizer.encode_chat(case["messages"]) == case["ids"]


def test_finds_special_tokens_and_takes_a_chat_format():
    end = tokenizer.find("<|im_end|>")
    assert end == len(tokenizer) - 1 and tokenizer.decode([end]) == ""
    tokens = tokenizer.encode_chat(TURNS[:1], chat_template="{{ messages[0].content }}<|im_end|>")
    assert tokens == [*tokenizer.encode(PROMPTS[0]), end]


def test_streams_transformers_replies_and_reads_only_what_is_new(chat):
    assert chat.reply_info.finish is None
    for prompt, reply in zip(PROMPTS, REPLIES, strict=True):
        pieces = list(chat.stream(prompt))
        assert "".join(pieces) == reply and len(pieces) > 1
    assert chat.messages == TURNS
    info = chat.reply_info
    assert (info.finish, info.reply_tokens) == ("end_of_turn", len(tokenizer.encode(REPLIES[2])))
    assert info.prompt_tokens == len(tokenizer.encode_chat(TURNS[:5]))
    assert 0 < info.read_tokens <= info.prompt_tokens - len(tokenizer.encode_chat(TURNS[:3]))


@pytest.mark.parametrize("speculate", [True, False])
def test_guesses_a_quote_unless_told_not_to(speculate):
    chat = Conversation(model, TEXT / "chat", speculate=speculate, threads=2)
    for turn in TURNS[:4]:
        chat.add(turn["role"], turn["content"])
    assert chat.reply(PROMPTS[2]) == REPLIES[2]
    assert (chat.reply_info.guessed_tokens > 0) == speculate


def test_follows_each_keyword_of_sampling():
    def reply(**sampling):
        chat = Conversation(model, tokenizer)
        return chat.reply(PROMPTS[0], **sampling), chat.reply_info.finish

    assert reply(repetition_penalty=5, max_tokens=12) == (ANSWERS["penalized"][1]["content"], "max_tokens")
    assert reply(stop=" cord") == reply(stop=["candle", " cord"]) == (REPLIES[0].split(" cord")[0], "stop")
    hot = {"temperature": 9, "max_tokens": 40}
    assert reply(seed=1, **hot) == reply(seed=1, **hot) != reply(seed=2**64 - 1, **hot)
    assert reply(top_k=1, **hot) == reply(top_p=1e-6, **hot) == (REPLIES[0], "end_of_turn")


def test_rewinds_forks_and_saves(chat):
    chat.reply(PROMPTS[0])
    fork, restored = chat.fork(), Conversation(model, tokenizer)
    restored.restore(chat.save())
    chat.reply("Be odd.")
    chat.rewind(-2)
    for each in (chat, fork, restored):
        assert each.reply(PROMPTS[1]) == REPLIES[1]
        assert each.messages == TURNS[:4]
    chat.rewind(2)
    assert chat.messages == TURNS[:2]


def test_a_stream_never_gives_the_pieces_of_a_later_reply(chat):
    old = chat.stream(PROMPTS[1])
    next(old)
    chat.rewind(0)
    new = chat.stream(PROMPTS[0])
    assert list(old) == []
    assert "".join(new) == REPLIES[0]


def test_a_cancelled_reply_keeps_its_text(chat):
    stream = chat.stream(PROMPTS[0])
    text = next(stream)
    chat.cancel()
    text += "".join(stream)
    assert text != REPLIES[0] and REPLIES[0].startswith(text)
    assert (chat.messages[-1]["content"], chat.reply_info.finish) == (text, "cancelled")


def test_ctrl_c_ends_a_reply():
    # On a busy machine the signal can come between two runs or too late, so it has many tries.
    script = """
        chat = wick.text.Conversation(wick.load("text/chat_optimum.pte", threads=1), "text/chat")
        for attempt in range(500):
            chat.rewind(0)
            stream = chat.stream(str(attempt) + "x" * 150, max_tokens=3)
            try:
                thread = during_next_run(press_ctrl_c)
                list(stream)
                thread.join()
            except KeyboardInterrupt:
                thread.join()
            if chat.reply_info.finish == "cancelled":
                chat.rewind(0)
                print(chat.reply("What is a wick?"))
                break
    """
    assert run_script(script) == REPLIES[0] + "\n"


def test_a_full_context_is_an_error_unless_turns_may_be_dropped():
    context = len(tokenizer.encode_chat(TURNS[:3]))
    strict, forgetful = (
        Conversation(model, tokenizer, context=context, drop_oldest_turns=drop) for drop in (0, 1)
    )
    assert strict.reply(PROMPTS[0]) == forgetful.reply(PROMPTS[0]) == REPLIES[0]
    with pytest.raises(wick.LimitExceededError, match="the context is full"):
        strict.stream(PROMPTS[1])
    assert strict.messages == TURNS[:2]
    forgetful.reply(PROMPTS[1], max_tokens=2)
    assert (forgetful.reply_info.dropped_messages, forgetful.reply_info.context) == (2, context)


def test_conversations_share_a_model_between_threads_and_keep_it_alive():
    model = wick.load((TEXT / "chat_optimum.pte").read_bytes())
    chats = [Conversation(model, TEXT / "chat").fork() for _ in range(3)]
    del model
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda chat: [chat.reply(prompt) for prompt in PROMPTS], chats)) == [REPLIES] * 3


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda chat: chat.reply(b"Hi"), TypeError, "must be a str"),
        (lambda chat: chat.reply("caf\udce9"), wick.InvalidArgumentError, "lone surrogate .* at position 3"),
        (lambda chat: chat.reply("Hi", temprature=1), TypeError, "'temprature' is not one of temperature, "),
        (lambda chat: chat.reply("Hi", temperature=-1), wick.InvalidArgumentError, "temperature"),
        (lambda chat: chat.reply("Hi", top_p=0), wick.InvalidArgumentError, "top.p"),
        (lambda chat: chat.reply("Hi", max_tokens=-1), wick.InvalidArgumentError, "max_tokens is -1"),
        (lambda chat: chat.add("tool", "Hi"), wick.InvalidArgumentError, "'tool' is not a role"),
        (lambda chat: chat.rewind(1), wick.InvalidArgumentError, "cannot rewind"),
        (lambda chat: chat.restore(b"junk"), wick.Error, "."),
        (lambda _: tokenizer.decode([-1]), wick.InvalidArgumentError, "a token is -1"),
        (lambda _: tokenizer.find("<none>"), wick.NotFoundError, "<none>"),
        (lambda _: Tokenizer(TEXT / "absent"), wick.NotFoundError, "absent"),
        (lambda _: Conversation("chat.pte", tokenizer), TypeError, "what wick.load"),
        (lambda _: Conversation(model, tokenizer, chat_template="{% if"), wick.Error, "template"),
        (lambda _: Conversation(wick.load(FIXTURES / "mlp_portable.pte"), tokenizer), wick.Error, "forward"),
    ],
)
def test_a_failure_is_an_exception_and_loses_nothing(chat, call, error, message):
    with pytest.raises(error, match=message):
        call(chat)
    assert chat.reply(PROMPTS[0]) == REPLIES[0] and chat.messages == TURNS[:2]
