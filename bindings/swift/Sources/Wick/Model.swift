internal import CWick
import Foundation

/// A model's file and packed weights, which any number of sessions share. It may be used from any thread.
public final class Model: Sendable {
  public struct Options: Sendable {
    /// The .ptd files of a model with external weights.
    public var dataFiles: [URL]
    /// The most bytes that a method's tensors may take. 0 means no limit.
    public var memoryLimit: UInt64
    /// False runs each method as the file has it.
    public var optimize: Bool
    /// True refuses a model whose methods do not share their state.
    public var shareState: Bool

    public init(
      dataFiles: [URL] = [], memoryLimit: UInt64 = 0, optimize: Bool = true, shareState: Bool = false
    ) {
      self.dataFiles = dataFiles
      self.memoryLimit = memoryLimit
      self.optimize = optimize
      self.shareState = shareState
    }

    fileprivate func lend(to load: (UnsafePointer<wick_model_options>) throws -> Int32) throws -> Int32 {
      try Arguments.with { arguments in
        var raw = wick_model_options()
        raw.size = MemoryLayout<wick_model_options>.stride
        raw.data_paths = try arguments.strings(dataFiles.map(cPath))
        raw.data_path_count = dataFiles.count
        raw.memory_limit = memoryLimit
        raw.as_is = optimize ? 0 : 1
        raw.share_state = shareState ? 1 : 0
        return try load(&raw)
      }
    }
  }

  package let handle: Handle

  /// Maps a .pte file, which must not be written to while the model or one of its sessions lives.
  public init(contentsOf file: URL, options: Options = Options()) throws {
    handle = try Handle(free: wick_model_free) { model in
      try options.lend { wick_model_load(try cPath(file), $0, &model) }
    }
  }

  /// Copies the bytes of a .pte file. A file takes less memory, as it is mapped.
  public init(data: Data, options: Options = Options()) throws {
    let copy = try data.withUnsafeBytes(Storage.init(copying:))
    handle = try Handle(borrowing: copy, free: wick_model_free) { model in
      try options.lend { wick_model_load_buffer(copy.bytes.baseAddress, copy.bytes.count, $0, &model) }
    }
  }

  public var methods: [String] {
    get throws {
      try handle.use { model in try list { wick_model_methods(model, &$0, &$1) }.map { String(cString: $0!) }
      }
    }
  }

  public func inputs(of method: String = "forward") throws -> [ValueInfo] {
    try handle.use { model in
      try list { wick_model_inputs(model, try cString(method), &$0, &$1) }.map(ValueInfo.init)
    }
  }

  public func outputs(of method: String = "forward") throws -> [ValueInfo] {
    try handle.use { model in
      try list { wick_model_outputs(model, try cString(method), &$0, &$1) }.map(ValueInfo.init)
    }
  }

  /// `threads` counts the one that runs a method. 0 means one for each fast core.
  public func session(threads: Int = 0) throws -> Session {
    try Session(of: self) { session in
      try handle.use { wick_session_create($0, try unsigned("threads", threads), &session) }
    }
  }
}
