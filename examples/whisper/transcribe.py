"""Exports whisper-tiny in two ways, and checks `wick transcribe` against transformers on real speech."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from wick_tools import command, example, pretrained
from wick_tools.text import official

RATE = 16_000


def librivox_sample() -> bytes:
    """A reading of Sense and Sensibility from LibriVox, in the public domain, which Debian ships."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "-qq", "download", "pocketsphinx-testdata"], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), folder], check=True)
        return min(Path(folder).rglob("librivox/*.wav")).read_bytes()


def samples_of(path: Path) -> np.ndarray:
    rate, samples = wavfile.read(path)
    if samples.dtype.kind == "i":
        samples = samples / -float(np.iinfo(samples.dtype).min)
    return np.asarray(resample_poly(samples.reshape(len(samples), -1).mean(1), RATE, rate), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", nargs="?", type=Path, help="a WAV file of up to 30 seconds")
    command.add_wick_option(parser)
    args = parser.parse_args()
    command.require_wick(parser, args.wick)
    recording = args.recording or example.cached("speech.wav", librivox_sample)
    samples = samples_of(recording)
    if len(samples) > 30 * RATE:
        parser.error(
            "transformers cuts a recording of over 30 seconds in other places; use `wick transcribe`"
        )

    model = WhisperForConditionalGeneration.from_pretrained(pretrained.WHISPER).eval()
    processor = WhisperProcessor.from_pretrained(pretrained.WHISPER)
    tokens = model.generate(processor(samples, sampling_rate=RATE, return_tensors="pt").input_features)
    wanted = processor.decode(tokens[0], skip_special_tokens=True).strip()
    print(wanted)

    folder = pretrained.settings_folder(pretrained.WHISPER)
    exporters = {
        "wick": lambda: official.with_wick(model),
        "optimum": lambda: official.with_optimum(folder, "automatic-speech-recognition"),
    }
    for name, export in exporters.items():
        program = example.cached(f"whisper_{name}.pte", export)
        words = [args.wick, "transcribe", program, "--tokenizer", folder, recording]
        done = subprocess.run(words, stdout=subprocess.PIPE, encoding="utf-8", check=False)
        if done.returncode != 0 or done.stdout.strip() != wanted:
            sys.exit(
                f"error: with {program} wick says {done.stdout!r}, and ends with status {done.returncode}"
            )
        print(f"{program.name}: the transcript is that of transformers.")


if __name__ == "__main__":
    main()
