import Foundation

/// The memory of a tensor or a model. It is written to only through a unique reference, which makes it safe to
/// share. For the app's own memory, the app has promised as much.
final class Storage: @unchecked Sendable {
  let bytes: UnsafeMutableRawBufferPointer
  let isTheApps: Bool
  private let release: @Sendable () -> Void

  init(theApps bytes: UnsafeMutableRawBufferPointer, release: @escaping @Sendable () -> Void) {
    self.bytes = bytes
    self.isTheApps = true
    self.release = release
  }

  /// Unlike Swift's own allocation, a failure here is an error.
  init(zeros count: Int) throws {
    guard let start = calloc(max(count, 16), 1) else {
      throw WickError(.outOfMemory, "there is no memory for \(count) bytes")
    }
    self.bytes = UnsafeMutableRawBufferPointer(start: start, count: count)
    self.isTheApps = false
    self.release = {}
  }

  convenience init(copying source: UnsafeRawBufferPointer) throws {
    try self.init(zeros: source.count)
    bytes.copyMemory(from: source)
  }

  deinit {
    if isTheApps { release() } else { free(bytes.baseAddress) }
  }
}
