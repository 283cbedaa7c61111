package wick

/** Why wick refused a call. They are in the order of the C API's codes. */
public enum class Status {
    /** A file is damaged, or of another format. */
    INVALID_PROGRAM,

    /** An input, or a value computed from it, is not one that the model takes. */
    INVALID_ARGUMENT,

    /** No such method, name, file or external weight. */
    NOT_FOUND,

    /** The model needs an operator, backend or feature that this build lacks. */
    UNSUPPORTED,
    OUT_OF_MEMORY,
    LIMIT_EXCEEDED,
    IO_ERROR,
    MISMATCH,
    CANCELLED,
}

/** Its message says what was wrong and, on a second line, the fix. */
public class WickException(public val status: Status, message: String) : RuntimeException(message)
