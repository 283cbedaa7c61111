package wick.text

/**
 * How a reply's tokens are chosen. The default is the likeliest token each time.
 *
 * @property temperature 0 takes the likeliest token.
 * @property maxTokens 0 means no limit but the context's.
 * @property topK 0 keeps all tokens.
 * @property topP 1 keeps all tokens.
 * @property repetitionPenalty 1 is none.
 * @property stop The reply ends before the first of these that it would contain.
 * @property seed With null, each reply has a seed of its own.
 */
public data class Sampling @JvmOverloads constructor(
    val temperature: Float = 0f,
    val maxTokens: Int = 0,
    val topK: Int = 0,
    val topP: Float = 1f,
    val repetitionPenalty: Float = 1f,
    val stop: List<String> = emptyList(),
    val seed: Long? = null,
) {
    init {
        // The C API would take 0 for the default.
        require(topP != 0f) { "topP is 0, but must be above that\nFor the likeliest token, set topK to 1." }
        require(repetitionPenalty != 0f) { "repetitionPenalty is 0, but must be above that\n1 is none." }
    }
}
