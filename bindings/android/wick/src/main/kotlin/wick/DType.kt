package wick

/**
 * The type of a tensor's elements, by PyTorch's name.
 *
 * @property size The bytes of one element.
 */
public enum class DType(internal val code: Int, public val size: Int) {
    UINT8(0, 1),
    INT8(1, 1),
    INT16(2, 2),
    INT32(3, 4),
    INT64(4, 8),
    FLOAT16(5, 2),
    FLOAT32(6, 4),
    FLOAT64(7, 8),
    COMPLEX32(8, 4),
    COMPLEX64(9, 8),
    COMPLEX128(10, 16),
    BOOL(11, 1),
    QINT8(12, 1),
    QUINT8(13, 1),
    QINT32(14, 4),
    BFLOAT16(15, 2),
    QUINT4X2(16, 1),
    QUINT2X4(17, 1),
    BITS16(22, 2),
    FLOAT8_E5M2(23, 1),
    FLOAT8_E4M3FN(24, 1),
    FLOAT8_E5M2FNUZ(25, 1),
    FLOAT8_E4M3FNUZ(26, 1),
    UINT16(27, 2),
    UINT32(28, 4),
    UINT64(29, 8),
    ;

    override fun toString(): String = name.lowercase()

    internal companion object {
        fun of(code: Int): DType = entries.first { it.code == code }
    }
}
