package wick.text

import wick.Model
import wick.internal.Handle
import wick.internal.InternalWickApi
import wick.internal.cString
import wick.internal.unsigned
import wick.internal.utf8

// Both enums are in the order of the C API's codes.

public enum class Role { SYSTEM, USER, ASSISTANT }

/** Why a reply ended. [NONE] means that it goes on, or that there has been none. */
public enum class Finish { NONE, END_OF_TURN, STOP, MAX_TOKENS, CANCELLED, FAILED }

public data class Message(val role: Role, val text: String)

/**
 * @property promptTokens All that came before the reply.
 * @property readTokens Those of them that the cache did not have yet.
 * @property guessedTokens Those of [replyTokens] that speculation guessed, so that they took no run.
 * @property droppedMessages The oldest ones, which the model no longer sees.
 * @property context The most tokens that the prompt and the reply may have together.
 */
public data class ReplyInfo(
    val finish: Finish,
    val promptTokens: Int,
    val readTokens: Int,
    val replyTokens: Int,
    val guessedTokens: Int,
    val droppedMessages: Int,
    val context: Int,
)

/**
 * @property dropOldestTurns True forgets the oldest turns when the context is full, in place of an error.
 * @property context The most tokens that the model is given. 0 means all that it has room for.
 * @property threads 0 means one for each fast core.
 * @property speculate Guesses the next tokens from the conversation's own text, if the export allows that.
 * @property chatTemplate The app's own, in Jinja. Null means that of the tokenizer's folder.
 */
public data class ConversationOptions @JvmOverloads constructor(
    val dropOldestTurns: Boolean = false,
    val context: Int = 0,
    val threads: Int = 0,
    val speculate: Boolean = true,
    val chatTemplate: String? = null,
)

/** Gets each part of a result as it is made, on the thread that asked for it. */
public fun interface Listener<in T> {
    public fun accept(part: T)
}

/**
 * A chat with a language model. It keeps the model's cache, so each turn reads only what is new. Any number
 * share one [Model], and go on working after that has been closed.
 *
 * Calls from several threads take turns, but [cancel] and [close] never wait. A failure loses no message.
 */
@OptIn(InternalWickApi::class)
public class Conversation private constructor(private val handle: Handle) : AutoCloseable {
    @JvmOverloads
    public constructor(
        model: Model,
        tokenizer: Tokenizer,
        options: ConversationOptions = ConversationOptions(),
    ) : this(
        tokenizer.start("conversation", model, Native::freeConversation) { weights, vocabulary ->
            Native.startConversation(
                weights,
                vocabulary,
                options.chatTemplate?.let(::cString),
                unsigned("context", options.context),
                unsigned("threads", options.threads),
                options.dropOldestTurns,
                options.speculate,
            )
        },
    )

    /** All messages, with a reply in progress as far as it has been read. */
    public val messages: List<Message>
        get() = handle.use(Native::messages).map { Message(Role.entries[+it[0]], it.decodeToString(1)) }

    /** About the latest reply. */
    public val replyInfo: ReplyInfo
        get() = handle.use(Native::replyInfo).let {
            ReplyInfo(Finish.entries[it[0]], it[1], it[2], it[3], it[4], it[5], it[6])
        }

    /** Adds a message that needs no reply: the system message, or one of an earlier chat. */
    public fun add(role: Role, text: String): Unit = handle.use { Native.add(it, role.ordinal, utf8(text)) }

    /** Adds the user's message, and gives the whole reply. [onPiece] gets it in pieces of whole characters. */
    @JvmOverloads
    public fun reply(
        text: String,
        sampling: Sampling = Sampling(),
        onPiece: Listener<String>? = null,
    ): String = handle.use { conversation ->
        ask(text, sampling)
        val pieces = generateSequence { Native.nextPiece(conversation)?.decodeToString() }
        pieces.onEach { onPiece?.accept(it) }.joinToString("")
    }

    /** Adds the user's message, and an empty reply for [next] to fill. If it fails, nothing is added. */
    @JvmOverloads
    public fun ask(text: String, sampling: Sampling = Sampling()): Unit = handle.use { conversation ->
        with(sampling) {
            Native.ask(
                conversation, utf8(text), temperature, unsigned("topK", topK), topP, repetitionPenalty,
                seed != null, seed ?: 0, unsigned("maxTokens", maxTokens), stop.map(::cString).toTypedArray(),
            )
        }
    }

    /** Runs the model until the reply has more text. Null is its end. A reply need not be read to its end. */
    public fun next(): String? = handle.use(Native::nextPiece)?.decodeToString()

    /** Ends the reply in progress soon, with no error. Its text so far is kept. */
    public fun cancel(): Unit = handle.interrupt(Native::cancelReply)

    /** Keeps only the first [count] messages. */
    public fun rewind(count: Int): Unit = handle.use { Native.rewind(it, unsigned("count", count)) }

    /** Another conversation, with a copy of the messages and the cache. */
    public fun fork(): Conversation = handle.use {
        Conversation(Handle("conversation", Native.fork(it), handle.borrowed, Native::freeConversation))
    }

    /** The messages and the cache, for [restore]. */
    public fun save(): ByteArray = handle.use(Native::save)

    /** Takes what a conversation with the same model has saved. If it is refused, nothing changes. */
    public fun restore(saved: ByteArray): Unit = handle.use { Native.restore(it, saved) }

    /** Cancels a reply in progress. */
    override fun close() {
        handle.close()
        cancel()
    }
}
