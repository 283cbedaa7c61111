"""Tiny tokenizers, each with the steps of one family of models."""

import io
import json
import random
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as normal
from tokenizers import pre_tokenizers as split
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from wick_tools.text import cases, templates

MARK = "\u2581"
SIZE = 380
CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
WORDS = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}" + REST
CASED_WORDS = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lo}\p{M}]*[\p{Ll}\p{Lo}\p{M}]+|\p{Lu}+|\p{Han}+|\p{N}{1,3}" + REST


def _corpus() -> list[str]:
    """It lacks most characters, which then take the fallback."""
    rng = random.Random(2)
    words, spaces = cases.WORDS[:34] + ["\u874b\u71ed", "<s>", "<|end|>"], cases.SPACES[:12]
    return ["".join(rng.choice(words) + rng.choice(spaces) for _ in range(20)) for _ in range(100)]


def byte_level(steps: list[Any], special: list[str], corpus: list[str], size: int = SIZE) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = split.Sequence(steps), decoders.ByteLevel()
    alphabet = split.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(corpus, trainer)
    tokenizer.add_special_tokens(special)
    return tokenizer


def _with_fallback(special: list[Any], *, all_bytes: bool = True) -> Tokenizer:
    learner = Tokenizer(models.BPE())
    corpus = [text.replace(" ", MARK).replace("<s>", "").replace("<|end|>", "") for text in _corpus()]
    learner.train_from_iterator(corpus, trainers.BpeTrainer(vocab_size=160, show_progress=False))
    learned = json.loads(learner.to_str())["model"]
    names = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256 if all_bytes else 0)), *learned["vocab"]]
    merges = [tuple(pair) for pair in learned["merges"]]
    vocabulary = {name: id for id, name in enumerate(names)}
    tokenizer = Tokenizer(
        models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    tokenizer.add_special_tokens(special)
    return tokenizer


def _starts_with(tokenizer: Tokenizer, name: str) -> Any:
    return processors.TemplateProcessing(f"{name} $A", special_tokens=[(name, tokenizer.token_to_id(name))])


def _bytes() -> Any:
    return split.ByteLevel(add_prefix_space=False, use_regex=False)


def llama3() -> tuple[Tokenizer, dict[str, Any]]:
    special = ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]
    trained = byte_level([split.Split(Regex(WORDS), "isolated"), _bytes()], special, _corpus())
    saved = json.loads(trained.to_str())
    # Some words are then reached only as a whole. The merges have their older spelling.
    saved["model"].update(
        ignore_merges=True, merges=[" ".join(pair) for pair in saved["model"]["merges"][:-30]]
    )
    tokenizer = Tokenizer.from_str(json.dumps(saved))
    tokenizer.post_processor = processors.Sequence(
        [processors.ByteLevel(), _starts_with(tokenizer, special[0])]
    )
    return tokenizer, {"bos_token": special[0], "chat_template": templates.LLAMA3}


def qwen() -> tuple[Tokenizer, dict[str, Any]]:
    steps = [split.Split(Regex(WORDS), "isolated"), _bytes()]
    tokenizer = byte_level(steps, ["<|im_start|>", "<|im_end|>"], _corpus())
    tokenizer.normalizer = normal.NFC()
    tokenizer.add_tokens([AddedToken(name, normalized=False) for name in ("<think>", "</think>")])
    return tokenizer, {"chat_template": [{"name": "default", "template": templates.QWEN}]}


def phi4() -> tuple[Tokenizer, dict[str, Any]]:
    steps = [split.Split(Regex(CASED_WORDS), "removed", invert=True), _bytes()]
    special = ["<|system|>", "<|user|>", "<|assistant|>", "<|end|>"]
    return byte_level(steps, special, _corpus()), {"eos_token": "<|end|>", "chat_template": templates.PHI}


def phi3() -> tuple[Tokenizer, dict[str, Any]]:
    turns = [AddedToken(f"<|{name}|>", rstrip=True, special=True) for name in ("system", "user", "assistant")]
    odd = [AddedToken("<|end|>", lstrip=True, special=True), AddedToken("<s>", normalized=True, special=True)]
    tokenizer = _with_fallback([*turns, *odd])
    tokenizer.normalizer = normal.Sequence([normal.Prepend(MARK), normal.Replace(" ", MARK)])
    tokenizer.post_processor = _starts_with(tokenizer, "<s>")
    steps = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    return tokenizer, {"eos_token": "<|end|>", "chat_template": "<s>" + templates.PHI}


def gemma() -> tuple[Tokenizer, dict[str, Any]]:
    tokenizer = _with_fallback(["<bos>", "<start_of_turn>", "<end_of_turn>"])
    tokenizer.add_tokens([AddedToken(name, normalized=False) for name in ("\n", "\n\n", MARK * 2)])
    tokenizer.normalizer = normal.Replace(" ", MARK)
    tokenizer.pre_tokenizer = split.Split(" ", "merged_with_previous")
    tokenizer.post_processor = _starts_with(tokenizer, "<bos>")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    return tokenizer, {"bos_token": "<bos>", "chat_template": templates.GEMMA}


def rare() -> tuple[Tokenizer, dict[str, Any]]:
    """The steps that the others lack, and unknown characters."""
    tokenizer = _with_fallback(["<|im_start|>", "<|im_end|>"], all_bytes=False)
    tokenizer.normalizer = normal.NFKD()
    tokenizer.pre_tokenizer = split.Sequence(
        [
            split.Split("#", "removed"),
            split.Split(Regex(r"\p{P}"), "contiguous"),
            split.Metaspace(prepend_scheme="first"),
            split.Split("e", "merged_with_previous"),
            split.Digits(),
        ]
    )
    tokenizer.decoder = decoders.Sequence([decoders.Replace(MARK, " "), decoders.Fuse()])
    return tokenizer, {"chat_template": templates.CHATML}


def write_cases(folder: Path, tokenizer: Any, *, corners: bool = False) -> None:
    chats: list[dict[str, Any]] = [{"cases": cases.chat_cases(tokenizer, 6)}]
    if corners:
        chats += [
            {"template": text, "cases": cases.chat_cases(tokenizer, 3, text)} for text in templates.CORNERS
        ]
    texts = cases.text_cases(tokenizer.backend_tokenizer, 50)
    cases.write_json(folder / "cases.json", {"texts": texts, "chats": chats})


def write_folder(folder: Path, backend: Tokenizer, config: dict[str, Any]) -> Any:
    """Gives the tokenizer as transformers then loads it."""
    saved = json.loads(backend.to_str())
    if saved["model"]["ignore_merges"]:
        saved["model"]["merges"] = [" ".join(pair) for pair in saved["model"]["merges"]]
    cases.write_json(folder / "tokenizer.json", saved)
    cases.write_json(folder / "tokenizer_config.json", config)
    return PreTrainedTokenizerFast.from_pretrained(folder)


def write_sentencepiece(folder: Path) -> None:
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text.replace("\0", "") for text in _corpus()),
        model_writer=model,
        model_type="bpe",
        vocab_size=SIZE + 20,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        minloglevel=2,
        num_threads=1,
    )
    names = ["<|system|>", "<|user|>", "<|assistant|>", "<|end|>"]
    added = {
        SIZE + 20 + i: {"content": name, "special": True, "normalized": False} for i, name in enumerate(names)
    }
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False, "add_bos_token": True, "bos_token": "<s>"}
    cases.write_json(folder / "tokenizer_config.json", {**config, "added_tokens_decoder": added})
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    (folder / "chat_template.jinja").write_text(templates.PHI)
    write_cases(folder, AutoTokenizer.from_pretrained(folder))


def write_all(root: Path) -> None:
    for make in (llama3, qwen, phi4, phi3, gemma, rare):
        folder = root / make.__name__
        write_cases(folder, write_folder(folder, *make()), corners=make is qwen)
    write_sentencepiece(root / "sentencepiece")
