package wick.text

import android.content.res.AssetManager
import wick.Model
import wick.internal.Handle
import wick.internal.InternalWickApi
import wick.internal.cString
import wick.internal.utf8
import java.io.File

/** The tokenizer of a model's Hugging Face folder, with its chat template. It may be used from any thread. */
@OptIn(InternalWickApi::class)
public class Tokenizer private constructor(address: Long) : AutoCloseable {
    private val handle = Handle("tokenizer", address, null, Native::freeTokenizer)

    /** One more than the highest id. */
    public val size: Int get() = handle.use(Native::tokenizerSize)

    /**
     * @param addSpecial Adds the tokens that the model expects around a text.
     * @param parseSpecial Reads the name of a special token as that token. Never use it for users' text.
     */
    @JvmOverloads
    public fun encode(text: String, addSpecial: Boolean = false, parseSpecial: Boolean = false): IntArray =
        handle.use { Native.encode(it, utf8(text), addSpecial, parseSpecial) }

    @JvmOverloads
    public fun decode(tokens: IntArray, keepSpecial: Boolean = false): String =
        handle.use { Native.decode(it, tokens, keepSpecial) }.decodeToString()

    /** The token that the vocabulary spells this way, such as `<|im_end|>`. */
    public fun find(name: String): Int = handle.use { Native.findToken(it, cString(name)) }

    /** Its conversations and transcribers go on working. */
    override fun close(): Unit = handle.close()

    /** The handle of what [start] makes of a model and this tokenizer. It keeps the model's bytes alive. */
    internal fun start(
        what: String,
        model: Model,
        free: (Long) -> Unit,
        start: (Long, Long) -> Long,
    ): Handle = model.handle.use { weights ->
        Handle(what, handle.use { start(weights, it) }, model.handle.borrowed, free)
    }

    public companion object {
        /** [path] is the folder, or a tokenizer.json or tokenizer.model in it. */
        @JvmStatic
        public fun load(path: File): Tokenizer = Tokenizer(Native.loadTokenizer(cString(path.path)))

        /** The contents of a folder's files, by names like `tokenizer.json`. */
        @JvmStatic
        public fun load(files: Map<String, ByteArray>): Tokenizer {
            val (names, contents) = files.map { cString(it.key) to it.value }.unzip()
            return Tokenizer(Native.loadTokenizerFiles(names.toTypedArray(), contents.toTypedArray()))
        }

        /** A folder of assets, which may be compressed. */
        @JvmStatic
        public fun fromAssets(assets: AssetManager, folder: String): Tokenizer {
            val path = folder.trimEnd('/')
            val present = assets.list(path).orEmpty()
            val names = Native.tokenizerFileNames().map { it.decodeToString() }.filter { it in present }
            val prefix = if (path.isEmpty()) "" else "$path/"
            return load(names.associateWith { name -> assets.open(prefix + name).use { it.readBytes() } })
        }
    }
}
