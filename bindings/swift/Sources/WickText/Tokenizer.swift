internal import CWickText
import Foundation
import Wick

/// The tokenizer of a model's Hugging Face folder, with its chat template. It may be used from any thread.
public final class Tokenizer: Sendable {
  let handle: Handle
  /// One more than the highest id.
  public let size: Int

  /// `path` is the folder, or a tokenizer.json or tokenizer.model in it.
  public init(contentsOf path: URL) throws {
    handle = try Handle(free: wick_tokenizer_free) { wick_tokenizer_load(try cPath(path), &$0) }
    var size = 0
    try handle.use { try check(wick_tokenizer_size($0, &size)) }
    self.size = size
  }

  /// `addSpecial` adds the tokens that the model expects around a text. `parseSpecial` reads the name of a
  /// special token as that token, so never use it for users' text.
  public func encode(_ text: String, addSpecial: Bool = false, parseSpecial: Bool = false) throws -> [Int32] {
    let flags = UInt32((addSpecial ? WICK_ADD_SPECIAL : 0) | (parseSpecial ? WICK_PARSE_SPECIAL : 0))
    var tokens: UnsafeMutablePointer<Int32>?
    var count = 0
    defer { wick_free(tokens) }
    try handle.use { try check(wick_tokenizer_encode($0, text, text.utf8.count, flags, &tokens, &count)) }
    return Array(UnsafeBufferPointer(start: tokens, count: count))
  }

  public func decode(_ tokens: [Int32], keepSpecial: Bool = false) throws -> String {
    var text: UnsafeMutablePointer<CChar>?
    var bytes = 0
    defer { wick_free(text) }
    try handle.use {
      try check(wick_tokenizer_decode($0, tokens, tokens.count, keepSpecial ? 1 : 0, &text, &bytes))
    }
    return String(text, bytes: bytes)
  }

  /// The token that the vocabulary spells this way, such as `<|im_end|>`.
  public func find(_ name: String) throws -> Int32 {
    var token: Int32 = 0
    try handle.use { try check(wick_tokenizer_find($0, cString(name), &token)) }
    return token
  }

  /// The handle of what `start` makes of a model and this tokenizer. It keeps the model's bytes alive.
  func start(
    with model: Model, free: @escaping (OpaquePointer?) -> Int32,
    _ start: (OpaquePointer, OpaquePointer, Arguments, inout OpaquePointer?) throws -> Int32
  ) throws -> Handle {
    try Handle(borrowing: model.handle.borrowed, free: free) { made in
      try model.handle.use { weights in
        try handle.use { vocabulary in try Arguments.with { try start(weights, vocabulary, $0, &made) } }
      }
    }
  }
}

extension String {
  /// UTF-8 that may contain zeros.
  init(_ text: UnsafePointer<CChar>?, bytes: Int) {
    self.init(decoding: UnsafeRawBufferPointer(start: text, count: bytes), as: UTF8.self)
  }
}
