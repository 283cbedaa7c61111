"""Speech to text."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from wick import _native
from wick._arguments import Contents, Path, checked_text, count
from wick._errors import CancelledError, InvalidArgumentError
from wick._model import Model, native_model
from wick._turns import new_lock
from wick.text._tokenizer import Tokenizer, native_tokenizer

Audio: TypeAlias = Path | Contents | npt.ArrayLike


@dataclasses.dataclass(frozen=True, slots=True)
class Segment:
    """What is said in up to 30 seconds of a recording. Times are in seconds."""

    text: str
    """The texts of all segments, joined as they are, make the transcript."""
    start: float
    end: float
    duration: float
    """Of the whole recording, so `end / duration` is the progress."""


class Transcriber:
    """Turns speech into text with Whisper. Any thread may call it, and calls take turns."""

    def __init__(
        self, model: Model, tokenizer: Tokenizer | Path, *, language: str = "", threads: int | None = None
    ) -> None:
        """`language` is Whisper's code, such as "en". By default the model tells which is spoken."""
        with native_model(model, threads) as (native, threads):
            self._transcriber = _native.Transcriber.start(
                native, native_tokenizer(tokenizer), checked_text("language", language), threads
            )
        self._turn = new_lock()
        self._latest_recording = object()

    def segments(self, audio: Audio, sample_rate: int | None = None) -> Iterator[Segment]:
        """Gives the transcript part by part. The model runs as it is read.

        Args:
            audio: The path or the contents of a WAV file, or samples as [frames] or [frames, channels].
                They are floats from -1 to 1, or int16.
            sample_rate: Only for samples.
        """
        is_file = isinstance(audio, (str, os.PathLike, bytes, bytearray, memoryview))
        if is_file != (sample_rate is None):
            raise TypeError("sample_rate is needed for an array of samples, and not for a WAV file")
        with self._turn:
            recording = self._latest_recording = object()
            if sample_rate is not None:
                self._transcriber.open_samples(_frames(audio), count("sample_rate", sample_rate, 2**32 - 1))
            elif isinstance(audio, Contents):
                self._transcriber.open_wav(bytes(audio))
            else:
                self._transcriber.open(os.fsencode(audio))
        return iter(lambda: self._next_segment(recording), None)

    def _next_segment(self, recording: object) -> Segment | None:
        with self._turn:
            if recording is not self._latest_recording:
                raise CancelledError(
                    "the transcriber has begun another recording.\nGive each that is read at a time its own."
                )
            fields = self._transcriber.next()
        return Segment(*fields) if fields else None

    def transcribe(self, audio: Audio, sample_rate: int | None = None) -> str:
        """Gives the whole transcript. It takes what `segments()` does."""
        with self._turn:
            return "".join(segment.text for segment in self.segments(audio, sample_rate))

    def cancel(self) -> None:
        """Makes the transcription in progress raise CancelledError soon, from any thread."""
        self._transcriber.cancel()


def _frames(audio: Any) -> npt.NDArray[np.float32]:
    samples = np.asarray(audio)
    if samples.dtype.name == "int16":
        samples = samples / np.float32(2**15)
    elif samples.dtype.kind != "f":
        raise InvalidArgumentError(
            f"the samples have dtype {samples.dtype}.\nPass floats from -1 to 1, or int16."
        )
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and 0 < len(samples) < samples.shape[1]):
        raise InvalidArgumentError(
            f"the samples have the shape {list(samples.shape)}.\n"
            "Pass [frames] or [frames, channels]. If the channels come first, transpose them."
        )
    return np.require(samples[:, None] if samples.ndim == 1 else samples, np.float32, ["C", "A"])
