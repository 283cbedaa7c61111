"""A tiny Whisper that hears two seconds at a time, and names the tones in them in English or German."""

import random
import wave
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import pre_tokenizers
from transformers import (
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
)

from wick_tools.text import cases, official, vocabularies

RATE = 16_000
SECONDS = 2
HERTZ = [300, 2000]
NAMES = {"en": [" low", " high"], "de": [" tief", " hoch"]}
SPECIAL = ["endoftext", "startoftranscript", "en", "de", "translate", "transcribe", "notimestamps"]
EXTRACTOR = WhisperFeatureExtractor(chunk_length=SECONDS)


def tones(which: list[int], lead: float = 0.1, loudness: float = 0.5) -> np.ndarray:
    """Each lasts 0.4 seconds, swelling and fading, and 0.2 seconds of silence follow it."""
    time = np.arange(int(0.4 * RATE)) / RATE
    parts = [np.zeros(int(lead * RATE))]
    for index in which:
        parts += [np.sin(2 * np.pi * HERTZ[index] * time) * np.sin(np.pi * time / 0.4), np.zeros(RATE // 5)]
    return (loudness * np.concatenate(parts)).astype(np.float32)


def features(samples: np.ndarray) -> torch.Tensor:
    return EXTRACTOR(samples, sampling_rate=RATE, return_tensors="pt").input_features


def write_tokenizer(folder: Path) -> Any:
    corpus = [name for names in NAMES.values() for name in names]
    special = [f"<|{name}|>" for name in SPECIAL]
    backend = vocabularies.byte_level([pre_tokenizers.ByteLevel(add_prefix_space=False)], special, corpus)
    tokenizer = vocabularies.write_folder(folder, backend, {"eos_token": special[0]})
    ids = dict(zip(SPECIAL, tokenizer.convert_tokens_to_ids(special), strict=True))
    settings = {
        "decoder_start_token_id": ids["startoftranscript"],
        "eos_token_id": ids["endoftext"],
        "pad_token_id": ids["endoftext"],
        "no_timestamps_token_id": ids["notimestamps"],
        "is_multilingual": True,
        "lang_to_id": {f"<|{name}|>": ids[name] for name in NAMES},
        "task_to_id": {name: ids[name] for name in ("translate", "transcribe")},
        "suppress_tokens": [1, 2],
        "begin_suppress_tokens": [ids["endoftext"]],
        "max_length": 16,
    }
    cases.write_json(folder / "generation_config.json", settings)
    return tokenizer


def train(folder: Path, tokenizer: Any) -> Any:
    settings = GenerationConfig.from_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = WhisperConfig(
        **{f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sizes.items()},
        **{f"{name}_token_id": settings.eos_token_id for name in ("bos", "eos", "pad")},
        decoder_start_token_id=settings.decoder_start_token_id,
        vocab_size=len(tokenizer),
        d_model=24,
        max_source_positions=50 * SECONDS,
        max_target_positions=16,
        init_std=0.1,
    )
    model, rng, steps = WhisperForConditionalGeneration(config), random.Random(0), 1200

    def example() -> tuple[torch.Tensor, torch.Tensor]:
        which = rng.choices(range(2), k=rng.randint(1, 3))
        language = rng.choice(["en", "en", "de"])
        text = f"<|{language}|><|transcribe|><|notimestamps|>{''.join(NAMES[language][i] for i in which)}"
        ids = tokenizer.encode(text + "<|endoftext|>")
        heard = features(tones(which, rng.uniform(0, 0.2), rng.uniform(0.2, 0.8)))
        return heard[0], torch.tensor(ids + [-100] * (7 - len(ids)))

    heard, said = map(torch.stack, zip(*(example() for _ in range(400)), strict=True))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    with torch.enable_grad():
        for _ in range(steps):
            batch = torch.randint(len(said), (12,))
            model(heard[batch], labels=said[batch]).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    model.generation_config = settings
    return model.eval()


def write_answers(folder: Path, model: Any, tokenizer: Any) -> None:
    whole_numbers = np.round(tones([0, 1, 1]) * 32768).astype("<i2")
    with wave.open(str(folder / "tones.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(whole_numbers.tobytes())

    def transcript(language: str | None) -> str:
        tokens = model.generate(
            features(whole_numbers / np.float32(32768)), language=language, task="transcribe"
        )
        return str(tokenizer.decode(tokens[0], skip_special_tokens=True).strip())

    answers = {"detected": transcript(None), "de": transcript("de")}
    if list(answers.values()) != ["low high high", "tief hoch hoch"]:
        raise RuntimeError(f"the model has not learned its tones: {answers}")
    cases.write_json(folder / "whisper.json", answers)

    noise = np.random.default_rng(0).uniform(-1, 1, 1600).astype(np.float32) * np.linspace(
        1, 0.01, 1600, dtype="f"
    )
    np.save(folder / "cases/noise.npy", noise)
    for bands, frames in ((80, 16), (128, 10)):
        extractor = WhisperFeatureExtractor(feature_size=bands)
        result = extractor(noise, sampling_rate=RATE, max_length=160 * frames, return_tensors="np")
        np.save(folder / f"cases/noise_mel_{bands}.npy", np.ascontiguousarray(result.input_features[0]))


def write_exports(folder: Path, model: Any, scratch: Path) -> None:
    model.save_pretrained(scratch)
    EXTRACTOR.save_pretrained(scratch)
    (scratch / "tokenizer.json").write_bytes((folder / "whisper/tokenizer.json").read_bytes())
    exported = official.with_optimum(scratch, "automatic-speech-recognition", max_seq_len=32)
    (folder / "whisper_optimum.pte").write_bytes(exported)
    (folder / "whisper.pte").write_bytes(official.with_wick(model))
