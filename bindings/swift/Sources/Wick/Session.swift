internal import CWick
import Foundation

/// One user's state, memory and threads for running a `Model`.
///
/// Calls take turns, and only `cancel()` never waits. To run in parallel, give each task a session. After a
/// failure the session stays usable, and its state keeps what the run wrote to it.
public final class Session: Sendable {
  public let model: Model
  let handle: Handle
  let worker: Worker

  init(of model: Model, make: (inout OpaquePointer?) throws -> Int32) throws {
    let handle = try Handle(borrowing: model.handle.borrowed, free: wick_session_free, make: make)
    self.model = model
    self.handle = handle
    self.worker = Worker { _ = handle.use { wick_session_cancel($0, nil) } }
  }

  /// Takes the cost of loading out of a method's first run.
  public func load(_ method: String = "forward") throws {
    try call { wick_session_load_method($0, try cString(method)) }
  }

  public func load(_ method: String = "forward") async throws {
    try await worker.perform { [handle] in
      try handle.use { try check(wick_session_load_method($0, cString(method))) }
    }
  }

  /// Makes the run in progress throw `.cancelled`. False means that there was none to stop.
  @discardableResult
  public func cancel() -> Bool {
    var stopped: Int32 = 0
    _ = handle.use { wick_session_cancel($0, &stopped) }
    return stopped != 0
  }

  /// Copies of a method's mutable buffers, such as a KV cache. A name is empty if the file has none.
  public func state(of method: String = "forward") throws -> [(name: String, tensor: Tensor)] {
    try inTurn { session in
      try list { wick_session_state(session, try cString(method), &$0, &$1) }
        .map { (String(cString: $0.name), try Tensor(copying: $0.tensor)) }
    }
  }

  /// Copies a tensor of the same dtype and shape into the buffer at this position in `state(of:)`.
  public func setState(_ tensor: Tensor, at index: Int, of method: String = "forward") throws {
    defer { withExtendedLifetime(tensor) {} }
    try Arguments.with { arguments in
      let raw = arguments.array([tensor.lend(in: arguments)])
      try call { wick_session_set_state($0, try cString(method), try unsigned("index", index), raw) }
    }
  }

  /// Gives the state of a method, or of all methods, its first contents again.
  public func reset(_ method: String? = nil) throws {
    try Arguments.with { arguments in try call { wick_session_reset($0, try method.map(arguments.string)) } }
  }

  /// Another session, with a copy of this one's state.
  public func clone() throws -> Session {
    try inTurn { session in try Session(of: model) { wick_session_clone(session, &$0) } }
  }

  /// The state of all methods, for `restore(_:)`.
  public func save() throws -> Data {
    try inTurn { session in try takeData { wick_session_save(session, &$0, &$1) } }
  }

  /// Takes what a session of the same model has saved. If it is refused, nothing changes.
  public func restore(_ saved: Data) throws {
    try call { session in saved.withUnsafeBytes { wick_session_restore(session, $0.baseAddress, $0.count) } }
  }

  /// Gives the system back the memory that only a run needs, as on a memory warning. State is kept.
  public func releaseMemory() throws { try call(wick_session_release_memory) }

  private func inTurn<Result>(_ body: (OpaquePointer) throws -> Result) throws -> Result {
    try worker.wait { try handle.use(body) }
  }

  private func call(_ function: (OpaquePointer) throws -> Int32) throws {
    try inTurn { try check(function($0)) }
  }
}
