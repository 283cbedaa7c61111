internal import CWick
import Foundation

/// The memory that a call's arguments point to. It lasts as long as the closure of `with`.
package final class Arguments {
  private var allocations: [UnsafeMutableRawPointer] = []

  package static func with<Result>(_ body: (Arguments) throws -> Result) rethrows -> Result {
    let arguments = Arguments()
    defer { for allocation in arguments.allocations { allocation.deallocate() } }
    return try body(arguments)
  }

  package func array<Element: BitwiseCopyable>(_ elements: [Element]) -> UnsafePointer<Element> {
    let copy = UnsafeMutablePointer<Element>.allocate(capacity: max(elements.count, 1))
    copy.initialize(from: elements, count: elements.count)
    allocations.append(copy)
    return UnsafePointer(copy)
  }

  package func string(_ text: String) throws -> UnsafePointer<CChar> {
    array(Array(try cString(text).utf8CString))
  }

  package func strings(_ texts: [String]) throws -> UnsafePointer<UnsafePointer<CChar>?> {
    array(try texts.map { Optional(try string($0)) })
  }
}

/// For text that C takes to end at the first zero.
package func cString(_ text: String) throws -> String {
  guard text.utf8.contains(0) else { return text }
  throw WickError(.invalidArgument, "\(text.debugDescription) has a zero character\nRemove that.")
}

package func cPath(_ url: URL) throws -> String {
  guard url.isFileURL else {
    throw WickError(.invalidArgument, "\(url) is not a file\nDownload it, or use URL(fileURLWithPath:).")
  }
  return try cString(url.path)
}

/// For a number that C takes as unsigned.
package func unsigned(_ name: String, _ value: Int) throws -> Int {
  guard value < 0 else { return value }
  throw WickError(.invalidArgument, "\(name) is \(value), but must not be negative")
}

/// The list that a C function gives as a pointer and a count.
package func list<Item>(
  _ get: (inout UnsafePointer<Item>?, inout Int) throws -> Int32
) throws -> UnsafeBufferPointer<Item> {
  var items: UnsafePointer<Item>?
  var count = 0
  try check(get(&items, &count))
  return UnsafeBufferPointer(start: items, count: count)
}

/// The bytes that a C function gives away.
package func takeData(_ get: (inout UnsafeMutableRawPointer?, inout Int) -> Int32) throws -> Data {
  var bytes: UnsafeMutableRawPointer?
  var count = 0
  try check(get(&bytes, &count))
  guard let bytes else { return Data() }
  return Data(bytesNoCopy: bytes, count: count, deallocator: .custom { bytes, _ in wick_free(bytes) })
}

/// A handle of the C API, which checks each use of it and allows that from any thread.
package final class Handle: @unchecked Sendable {
  private let pointer: OpaquePointer
  private let free: (OpaquePointer?) -> Int32
  /// A model's bytes, which the object points to.
  package let borrowed: AnyObject?

  package init(
    borrowing borrowed: AnyObject? = nil, free: @escaping (OpaquePointer?) -> Int32,
    make: (inout OpaquePointer?) throws -> Int32
  ) throws {
    var made: OpaquePointer?
    try check(make(&made))
    self.pointer = made!
    self.free = free
    self.borrowed = borrowed
  }

  deinit { _ = free(pointer) }

  /// What the object gives is valid until `body` returns.
  package func use<Result>(_ body: (OpaquePointer) throws -> Result) rethrows -> Result {
    try withExtendedLifetime(self) { try body(pointer) }
  }
}
