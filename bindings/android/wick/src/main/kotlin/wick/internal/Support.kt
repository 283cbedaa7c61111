package wick.internal

import wick.Status
import wick.WickException

/** Marks what is public only so that wick's other modules can reach it. */
@RequiresOptIn("This is for wick's own modules. It is unsafe, and may change.")
@Retention(AnnotationRetention.BINARY)
public annotation class InternalWickApi

/** The JNI libraries throw through this. */
internal object Failures {
    @JvmStatic fun raise(code: Int, message: ByteArray) {
        val status = Status.entries.getOrElse(code - 1) { Status.UNSUPPORTED }
        throw WickException(status, message.decodeToString())
    }
}

/** Refuses half of a surrogate pair, which the JVM would turn into a question mark. */
@InternalWickApi
public fun utf8(text: String): ByteArray = try {
    text.encodeToByteArray(throwOnInvalidSequence = true)
} catch (cause: CharacterCodingException) {
    throw IllegalArgumentException("a text has half of a surrogate pair\nCut text between characters.", cause)
}

/** For text that C takes to end at the first zero. */
@InternalWickApi
public fun cString(text: String): ByteArray {
    require('\u0000' !in text) { "\"${text.replace("\u0000", "\\0")}\" has a zero character\nRemove that." }
    return utf8(text)
}

/** For a number that C takes as unsigned. */
@InternalWickApi
public fun unsigned(name: String, value: Int): Int {
    require(value >= 0) { "$name is $value, but must not be negative" }
    return value
}
