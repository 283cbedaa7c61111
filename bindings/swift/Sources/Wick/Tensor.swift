import Foundation

/// A dense tensor. It is a value, like an array: copies share their memory until one is written to. A run reads
/// that memory itself.
public struct Tensor: Sendable, CustomStringConvertible {
  public let dtype: DType
  public let shape: [Int]
  /// The dimensions from the outermost in memory to the innermost. Interleaved pixels have `[0, 2, 3, 1]`.
  public let dimOrder: [Int]
  /// It may be longer than the shape needs.
  private(set) var storage: Storage

  public var elementCount: Int { shape.contains(0) ? 0 : shape.reduce(1, *) }

  /// Like `float32[1, 3]`.
  public var description: String { "\(dtype)\(shape)" }

  /// Copies the elements.
  public init<Element: TensorElement>(_ elements: [Element], shape: [Int], dimOrder: [Int]? = nil) throws {
    self = try elements.withUnsafeBytes {
      try Tensor(copying: $0, dtype: Element.dtype, shape: shape, dimOrder: dimOrder)
    }
  }

  /// Copies the bytes of any dtype.
  public init(bytes: some ContiguousBytes, dtype: DType, shape: [Int], dimOrder: [Int]? = nil) throws {
    self = try bytes.withUnsafeBytes {
      try Tensor(copying: $0, dtype: dtype, shape: shape, dimOrder: dimOrder)
    }
  }

  /// To be filled in place, with `withUnsafeMutableBytes` or as a run's output.
  public init(zeros dtype: DType, shape: [Int], dimOrder: [Int]? = nil) throws {
    try self.init(Storage(zeros: byteCount(dtype, shape)), dtype, shape, dimOrder)
  }

  /// Uses the app's own memory, such as a pixel buffer's, with no copy. It may be longer than the shape needs.
  ///
  /// The memory must stay valid until `deallocator` is called, which happens even if this throws. All copies of
  /// the tensor share that memory, so nothing may write to it while something else uses it.
  public init(
    unsafeMemory memory: UnsafeMutableRawBufferPointer, dtype: DType, shape: [Int], dimOrder: [Int]? = nil,
    deallocator: @escaping @Sendable () -> Void
  ) throws {
    try self.init(Storage(theApps: memory, release: deallocator), dtype, shape, dimOrder)
  }

  /// A copy of the elements as they lie in memory. It throws if they are of another type.
  public func elements<Element: TensorElement>(of type: Element.Type = Element.self) throws -> [Element] {
    guard Element.dtype == dtype, MemoryLayout<Element>.stride == dtype.size else {
      throw WickError(.invalidArgument, "the tensor is \(self), and not \(type)\nRead it as its own dtype.")
    }
    return withUnsafeBytes { bytes in
      // Swift's Bool must be 0 or 1, and a tensor's may be any byte.
      if Element.self == Bool.self { return bytes.map { $0 != 0 } as! [Element] }
      return Array(unsafeUninitializedCapacity: elementCount) { elements, count in
        UnsafeMutableRawBufferPointer(elements).copyMemory(from: bytes)
        count = elementCount
      }
    }
  }

  public func withUnsafeBytes<Result>(_ body: (UnsafeRawBufferPointer) throws -> Result) rethrows -> Result {
    try withExtendedLifetime(storage) { try body(UnsafeRawBufferPointer(usedBytes)) }
  }

  public mutating func withUnsafeMutableBytes<Result>(
    _ body: (UnsafeMutableRawBufferPointer) throws -> Result
  ) throws -> Result {
    try makeWritable()
    return try withExtendedLifetime(storage) { try body(usedBytes) }
  }

  init(_ storage: Storage, _ dtype: DType, _ shape: [Int], _ dimOrder: [Int]?) throws {
    let needed = try byteCount(dtype, shape)
    guard storage.bytes.count >= needed else { throw wrongLength(storage.bytes.count, dtype, shape, needed) }
    let order = dimOrder ?? Array(shape.indices)
    guard order.sorted() == Array(shape.indices) else {
      throw WickError(.invalidArgument, "\(order) is no order of the dimensions of \(shape)\nName each once.")
    }
    self.dtype = dtype
    self.shape = shape
    self.dimOrder = order
    self.storage = storage
  }

  private init(copying bytes: UnsafeRawBufferPointer, dtype: DType, shape: [Int], dimOrder: [Int]?) throws {
    let needed = try byteCount(dtype, shape)
    guard bytes.count == needed else { throw wrongLength(bytes.count, dtype, shape, needed) }
    try self.init(Storage(copying: bytes), dtype, shape, dimOrder)
  }

  mutating func makeWritable() throws {
    if storage.isTheApps || isKnownUniquelyReferenced(&storage) { return }
    storage = try withExtendedLifetime(storage) { try Storage(copying: UnsafeRawBufferPointer($0.bytes)) }
  }

  private var usedBytes: UnsafeMutableRawBufferPointer {
    UnsafeMutableRawBufferPointer(rebasing: storage.bytes.prefix(elementCount * dtype.size))
  }
}

func byteCount(_ dtype: DType, _ shape: [Int]) throws -> Int {
  guard shape.allSatisfy({ $0 >= 0 }) else {
    throw WickError(.invalidArgument, "the shape \(shape) has a negative size")
  }
  if shape.contains(0) { return 0 }
  return try shape.reduce(dtype.size) { bytes, size in
    let (product, overflow) = bytes.multipliedReportingOverflow(by: size)
    if overflow { throw WickError(.limitExceeded, "\(dtype)\(shape) takes more than \(Int.max) bytes") }
    return product
  }
}

private func wrongLength(_ count: Int, _ dtype: DType, _ shape: [Int], _ needed: Int) -> WickError {
  WickError(.invalidArgument, "\(dtype)\(shape) takes \(needed) bytes, but got \(count)")
}
