internal import CWick

/// The type of a tensor's elements, by PyTorch's name. The raw values are the C API's codes.
public enum DType: Int32, CaseIterable, Sendable, CustomStringConvertible {
  case uint8, int8, int16, int32, int64, float16, float32, float64
  case complex32, complex64, complex128, bool
  case qint8, quint8, qint32, bfloat16, quint4x2, quint2x4
  case bits16 = 22
  case float8E5m2, float8E4m3fn, float8E5m2fnuz, float8E4m3fnuz
  case uint16, uint32, uint64

  /// The bytes of one element.
  public var size: Int { wick_dtype_size(rawValue) }

  public var description: String { String(cString: wick_dtype_name(rawValue)) }

  init(code: Int32) throws {
    guard let known = DType(rawValue: code) else {
      throw WickError(.unsupported, "this package does not know dtype \(code)\nUse the package of this wick.")
    }
    self = known
  }
}

/// A Swift type that is laid out like a dtype. The other dtypes are read and written as bytes.
public protocol TensorElement: BitwiseCopyable, Sendable {
  static var dtype: DType { get }
}

extension Bool: TensorElement { public static var dtype: DType { .bool } }
extension Int8: TensorElement { public static var dtype: DType { .int8 } }
extension Int16: TensorElement { public static var dtype: DType { .int16 } }
extension Int32: TensorElement { public static var dtype: DType { .int32 } }
extension Int64: TensorElement { public static var dtype: DType { .int64 } }
extension UInt8: TensorElement { public static var dtype: DType { .uint8 } }
extension UInt16: TensorElement { public static var dtype: DType { .uint16 } }
extension UInt32: TensorElement { public static var dtype: DType { .uint32 } }
extension UInt64: TensorElement { public static var dtype: DType { .uint64 } }
extension Float: TensorElement { public static var dtype: DType { .float32 } }
extension Double: TensorElement { public static var dtype: DType { .float64 } }
#if _pointerBitWidth(_64)
  extension Int: TensorElement { public static var dtype: DType { .int64 } }
#endif
// Swift has no Float16 on Intel Macs.
#if !(os(macOS) && arch(x86_64))
  extension Float16: TensorElement { public static var dtype: DType { .float16 } }
#endif
