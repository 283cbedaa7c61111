internal import CWick

/// An input or output of a method.
public enum Value: Sendable {
  case tensor(Tensor)
  case int(Int64)
  case double(Double)
  case bool(Bool)
  case string(String)
  case none
}

/// What can be given to a method.
public protocol Input: Sendable {
  var wickValue: Value { get }
}

extension Value: Input { public var wickValue: Value { self } }
extension Tensor: Input { public var wickValue: Value { .tensor(self) } }
extension Int: Input { public var wickValue: Value { .int(Int64(self)) } }
extension Double: Input { public var wickValue: Value { .double(self) } }
extension Bool: Input { public var wickValue: Value { .bool(self) } }
extension String: Input { public var wickValue: Value { .string(self) } }

/// What a method declares about an input or output.
public struct ValueInfo: Sendable {
  /// Empty if the file has none for it.
  public let name: String
  /// Nil unless it is a tensor.
  public let dtype: DType?
  public let shape: [Int]
  /// Whether the sizes in `shape` are upper bounds.
  public let isDynamic: Bool
  /// Nil for a tensor. Any other input has to be given with this value.
  public let constant: Value?

  init(_ info: wick_value_info) throws {
    let isTensor = info.declared.kind == WICK_KIND_TENSOR
    name = String(cString: info.declared.name)
    dtype = isTensor ? try DType(code: info.declared.tensor.dtype) : nil
    shape = isTensor ? info.declared.tensor.shape : []
    isDynamic = info.dynamic != 0
    constant = isTensor ? nil : try Value(copying: info.declared)
  }
}

extension Value {
  init(copying raw: wick_value) throws {
    switch Int(raw.kind) {
    case Int(WICK_KIND_TENSOR): self = .tensor(try Tensor(copying: raw.tensor))
    case Int(WICK_KIND_INT): self = .int(raw.integer)
    case Int(WICK_KIND_DOUBLE): self = .double(raw.real)
    case Int(WICK_KIND_BOOL): self = .bool(raw.integer != 0)
    case Int(WICK_KIND_STRING): self = .string(String(cString: raw.text))
    default: self = .none
    }
  }

  /// It is valid for as long as both `self` and `arguments`.
  func lend(named name: String, in arguments: Arguments) throws -> wick_value {
    var raw = wick_value()
    raw.name = try arguments.string(name)
    switch self {
    case .tensor(let tensor): (raw.kind, raw.tensor) = (Int32(WICK_KIND_TENSOR), tensor.lend(in: arguments))
    case .int(let number): (raw.kind, raw.integer) = (Int32(WICK_KIND_INT), number)
    case .double(let number): (raw.kind, raw.real) = (Int32(WICK_KIND_DOUBLE), number)
    case .bool(let flag): (raw.kind, raw.integer) = (Int32(WICK_KIND_BOOL), flag ? 1 : 0)
    case .string(let text): (raw.kind, raw.text) = (Int32(WICK_KIND_STRING), try arguments.string(text))
    case .none: raw.kind = Int32(WICK_KIND_NONE)
    }
    return raw
  }
}

extension Tensor {
  init(copying raw: wick_tensor) throws {
    let dtype = try DType(code: raw.dtype)
    let order = raw.dim_order.map { UnsafeBufferPointer(start: $0, count: Int(raw.rank)).map(Int.init) }
    let storage = try Storage(copying: UnsafeRawBufferPointer(start: raw.data, count: raw.bytes))
    try self.init(storage, dtype, raw.shape, order)
  }

  /// It is valid for as long as both `self` and `arguments`.
  func lend(in arguments: Arguments) -> wick_tensor {
    wick_tensor(
      data: storage.bytes.baseAddress, bytes: storage.bytes.count,
      sizes: arguments.array(shape.map(Int64.init)),
      dim_order: arguments.array(dimOrder.map(UInt8.init(clamping:))), rank: Int32(clamping: shape.count),
      dtype: dtype.rawValue)
  }
}

extension wick_tensor {
  var shape: [Int] { UnsafeBufferPointer(start: sizes, count: Int(rank)).map(Int.init(clamping:)) }
}
