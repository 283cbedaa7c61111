internal import CWick
import Foundation

/// What wick throws.
public struct WickError: Error, Equatable, CustomStringConvertible, LocalizedError {
  public enum Status: Int32, Sendable {
    /// A file is damaged, or of another format.
    case invalidProgram = 1
    /// An input, or a value computed from it, is not one that the model takes.
    case invalidArgument
    /// No such method, name, file or external weight.
    case notFound
    /// The model needs an operator, backend or feature that this build lacks.
    case unsupported
    case outOfMemory
    case limitExceeded
    case ioError
    case mismatch
    case cancelled
  }

  public let status: Status
  /// What was wrong and, on a second line, the fix.
  public let message: String

  public var description: String { message }
  public var errorDescription: String? { message }

  package init(_ status: Status, _ message: String) {
    self.status = status
    self.message = message
  }
}

/// The message belongs to the thread, so this must directly follow the C function.
package func check(_ code: Int32) throws {
  guard code != WICK_OK else { return }
  throw WickError(WickError.Status(rawValue: code) ?? .unsupported, String(cString: wick_error_message()))
}
