package wick

/** An input or output of a method: a [Tensor], or one of the few other things that a model can take. */
public sealed interface Value

public data class IntValue(val value: Long) : Value

public data class DoubleValue(val value: Double) : Value

public data class BoolValue(val value: Boolean) : Value

public data class StringValue(val value: String) : Value

public data object NoneValue : Value

/**
 * What a method declares about an input or output.
 *
 * @property name Empty if the file has none for it.
 * @property dtype Null unless it is a tensor.
 * @property isDynamic Whether the sizes in [shape] are upper bounds.
 * @property constant Null for a tensor. Any other input has to be given with this value.
 */
public data class ValueInfo(
    val name: String,
    val dtype: DType?,
    val shape: List<Int>,
    val isDynamic: Boolean,
    val constant: Value?,
)

/** A run's outputs, by position or by name. They belong to the caller. */
public class Outputs internal constructor(
    /** By position. That of an output with no name is empty. */
    public val names: List<String>,
    private val values: List<Value>,
) : AbstractList<Value>() {
    override val size: Int get() = values.size

    override fun get(index: Int): Value = values[index]

    public operator fun get(name: String): Value = values[positionOf(name, names)]

    @JvmOverloads
    public fun tensor(index: Int = 0): Tensor {
        val value = values[index]
        require(value is Tensor) { "output $index is $value, and not a tensor\nRead it with get()." }
        return value
    }

    public fun tensor(name: String): Tensor = tensor(positionOf(name, names))
}

internal fun positionOf(output: String, names: List<String>): Int {
    val matches = names.indices.filter { output.isNotEmpty() && names[it] == output }
    require(matches.size <= 1) { "more than one output has the name '$output'\nUse a position." }
    if (matches.size == 1) return matches[0]
    val known = names.filter { it.isNotEmpty() }.joinToString { "'$it'" }
    val fix = if (known.isEmpty()) "The outputs have no names. Use a position." else "Use one of $known."
    throw WickException(Status.NOT_FOUND, "there is no output '$output'\n$fix")
}
