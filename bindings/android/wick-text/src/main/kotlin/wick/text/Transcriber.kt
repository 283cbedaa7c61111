package wick.text

import wick.Model
import wick.internal.InternalWickApi
import wick.internal.cString
import wick.internal.unsigned
import java.io.File

/**
 * What is said in up to 30 seconds of a recording. Times are in seconds.
 *
 * @property duration Of the whole recording, so `end / duration` is the progress.
 */
public data class Segment(val text: String, val start: Double, val end: Double, val duration: Double)

/**
 * Turns speech into text with Whisper. It goes on working after its model has been closed. Calls from several
 * threads take turns, but [cancel] and [close] never wait.
 *
 * @param language Whisper's code for it, such as `en`. Null lets the model tell.
 * @param threads 0 means one for each fast core.
 */
@OptIn(InternalWickApi::class)
public class Transcriber @JvmOverloads constructor(
    model: Model,
    tokenizer: Tokenizer,
    language: String? = null,
    threads: Int = 0,
) : AutoCloseable {
    private val handle = tokenizer.start("transcriber", model, Native::freeTranscriber) {
            weights,
            vocabulary,
        ->
        Native.startTranscriber(weights, vocabulary, language?.let(::cString), unsigned("threads", threads))
    }

    /** A WAV file of any rate and length, which is read as it is needed. */
    @JvmOverloads
    public fun transcribe(wav: File, onSegment: Listener<Segment>? = null): String =
        transcribe(onSegment) { Native.openFile(it, cString(wav.path)) }

    /** The contents of a WAV file. */
    @JvmOverloads
    public fun transcribe(wav: ByteArray, onSegment: Listener<Segment>? = null): String =
        transcribe(onSegment) { Native.openWav(it, wav) }

    /** Samples from -1 to 1, as `AudioRecord` gives them. Those of several channels take turns. */
    @JvmOverloads
    public fun transcribe(
        samples: FloatArray,
        sampleRate: Int,
        channels: Int = 1,
        onSegment: Listener<Segment>? = null,
    ): String = transcribe(onSegment) {
        Native.openSamples(it, samples, unsigned("sampleRate", sampleRate), unsigned("channels", channels))
    }

    /** Makes the transcription in progress fail soon, with `Status.CANCELLED`. */
    public fun cancel(): Unit = handle.interrupt(Native::cancelTranscript)

    /** Cancels a transcription in progress. */
    override fun close() {
        handle.close()
        cancel()
    }

    private fun transcribe(onSegment: Listener<Segment>?, open: (Long) -> Unit): String =
        handle.use { whisper ->
            open(whisper)
            val times = DoubleArray(3)
            generateSequence { Native.nextSegment(whisper, times) }
                .map { Segment(it.decodeToString(), times[0], times[1], times[2]) }
                .onEach { onSegment?.accept(it) }
                .joinToString("") { it.text }
        }
}
