"""Transcription, on transformers' recorded answers."""

import json
import wave

import numpy as np
import pytest

import wick
from recorded import FIXTURES
from wick.text import Transcriber

TEXT = FIXTURES / "text"
ANSWERS = json.loads((TEXT / "whisper.json").read_bytes())
TONES = TEXT / "tones.wav"
with wave.open(str(TONES)) as file:
    RATE, SAMPLES = file.getframerate(), np.frombuffer(file.readframes(file.getnframes()), "<i2")
model = wick.load(TEXT / "whisper_optimum.pte", threads=1)
whisper = Transcriber(model, TEXT / "whisper")


@pytest.mark.parametrize(
    "audio",
    [
        pytest.param((TONES,), id="path"),
        pytest.param((str(TONES),), id="str"),
        pytest.param((TONES.read_bytes(),), id="contents"),
        pytest.param((SAMPLES, RATE), id="int16"),
        pytest.param((SAMPLES / 2**15, RATE), id="float64"),
        pytest.param((np.array([SAMPLES, SAMPLES]).T, RATE), id="stereo"),
        pytest.param((SAMPLES.repeat(2), 2 * RATE), id="another rate"),
    ],
)
def test_gives_transformers_transcript(audio):
    assert whisper.transcribe(*audio) == ANSWERS["detected"]


def test_takes_the_language():
    assert Transcriber(model, TEXT / "whisper", language="de").transcribe(TONES) == ANSWERS["de"]


def test_segments_cover_a_long_recording():
    samples = np.tile(SAMPLES, 20)
    segments = list(whisper.segments(samples, RATE))
    assert len(segments) > 1
    assert [segment.start for segment in segments] == [0, *(segment.end for segment in segments[:-1])]
    assert segments[-1].end == segments[0].duration == pytest.approx(len(samples) / RATE)
    assert "".join(segment.text for segment in segments) == whisper.transcribe(samples, RATE)


def test_a_recording_that_is_cancelled_or_replaced_does_not_just_end():
    cancelled = whisper.segments(TONES)
    whisper.cancel()
    with pytest.raises(wick.CancelledError):
        next(cancelled)
    replaced = whisper.segments(TONES)
    assert whisper.transcribe(TONES) == ANSWERS["detected"]
    with pytest.raises(wick.CancelledError, match="another recording"):
        next(replaced)


@pytest.mark.parametrize(
    ("audio", "error", "message"),
    [
        ((TEXT / "absent.wav",), wick.NotFoundError, "absent.wav"),
        ((b"junk",), wick.Error, "WAV"),
        ((SAMPLES,), TypeError, "sample_rate is needed"),
        ((TONES, RATE), TypeError, "not for a WAV file"),
        ((SAMPLES, 0), wick.Error, "0"),
        ((SAMPLES.astype(np.int32), RATE), wick.InvalidArgumentError, "have dtype int32"),
        ((SAMPLES[None], RATE), wick.InvalidArgumentError, "transpose them"),
    ],
)
def test_a_failure_is_an_exception(audio, error, message):
    with pytest.raises(error, match=message):
        whisper.transcribe(*audio)
    assert whisper.transcribe(TONES) == ANSWERS["detected"]
