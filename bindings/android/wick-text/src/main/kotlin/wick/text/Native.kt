package wick.text

/** The C API, through jni/wick_text_jni.cc. Text is UTF-8. A failure throws a `WickException`. */
internal object Native {
    init {
        System.loadLibrary("wick_text_jni")
    }

    @JvmStatic external fun loadTokenizer(path: ByteArray): Long

    @JvmStatic external fun loadTokenizerFiles(names: Array<ByteArray>, contents: Array<ByteArray>): Long

    @JvmStatic external fun tokenizerFileNames(): Array<ByteArray>

    @JvmStatic external fun freeTokenizer(tokenizer: Long)

    @JvmStatic external fun encode(tokenizer: Long, text: ByteArray, add: Boolean, parse: Boolean): IntArray

    @JvmStatic external fun decode(tokenizer: Long, tokens: IntArray, keepSpecial: Boolean): ByteArray

    @JvmStatic external fun tokenizerSize(tokenizer: Long): Int

    @JvmStatic external fun findToken(tokenizer: Long, name: ByteArray): Int

    @JvmStatic external fun startConversation(
        model: Long,
        tokenizer: Long,
        chatTemplate: ByteArray?,
        context: Int,
        threads: Int,
        dropOldestTurns: Boolean,
        speculate: Boolean,
    ): Long

    @JvmStatic external fun freeConversation(conversation: Long)

    @JvmStatic external fun add(conversation: Long, role: Int, text: ByteArray)

    @JvmStatic external fun ask(
        conversation: Long,
        text: ByteArray,
        temperature: Float,
        topK: Int,
        topP: Float,
        repetitionPenalty: Float,
        hasSeed: Boolean,
        seed: Long,
        maxTokens: Int,
        stop: Array<ByteArray>,
    )

    @JvmStatic external fun nextPiece(conversation: Long): ByteArray?

    @JvmStatic external fun cancelReply(conversation: Long)

    @JvmStatic external fun replyInfo(conversation: Long): IntArray

    @JvmStatic external fun messages(conversation: Long): Array<ByteArray>

    @JvmStatic external fun rewind(conversation: Long, count: Int)

    @JvmStatic external fun fork(conversation: Long): Long

    @JvmStatic external fun save(conversation: Long): ByteArray

    @JvmStatic external fun restore(conversation: Long, saved: ByteArray)

    @JvmStatic external fun startTranscriber(model: Long, words: Long, code: ByteArray?, threads: Int): Long

    @JvmStatic external fun freeTranscriber(transcriber: Long)

    @JvmStatic external fun openFile(transcriber: Long, path: ByteArray)

    @JvmStatic external fun openWav(transcriber: Long, wav: ByteArray)

    @JvmStatic external fun openSamples(transcriber: Long, samples: FloatArray, rate: Int, channels: Int)

    @JvmStatic external fun nextSegment(transcriber: Long, times: DoubleArray): ByteArray?

    @JvmStatic external fun cancelTranscript(transcriber: Long)
}
