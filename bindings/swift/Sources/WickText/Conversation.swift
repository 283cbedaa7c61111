internal import CWickText
import Foundation
import Wick

/// A chat with a language model. It keeps the model's cache, so each turn reads only what is new. Any number
/// share one `Model`.
///
/// Calls take turns on a queue of its own, and only `cancel()` never waits. A failure loses no message.
public final class Conversation: Sendable {
  private let handle: Handle
  private let worker: Worker

  /// This loads the model's methods, so keep it off the main thread.
  ///
  /// - Parameters:
  ///   - model: A language model with a cache.
  ///   - tokenizer: That of the model's folder.
  ///   - dropOldestTurns: True forgets the oldest turns when the context is full, in place of an error.
  ///   - context: The most tokens that the model is given. 0 means all that it has room for.
  ///   - threads: 0 means one for each fast core.
  ///   - speculate: Guesses the next tokens from the conversation's own text, if the export allows that.
  ///   - chatTemplate: The app's own, in Jinja. Nil means that of the tokenizer's folder.
  public convenience init(
    model: Model, tokenizer: Tokenizer, dropOldestTurns: Bool = false, context: Int = 0, threads: Int = 0,
    speculate: Bool = true, chatTemplate: String? = nil
  ) throws {
    self.init(
      try tokenizer.start(with: model, free: wick_conversation_free) { model, tokenizer, arguments, made in
        var options = wick_conversation_options(
          size: MemoryLayout<wick_conversation_options>.stride,
          chat_template: try chatTemplate.map(arguments.string), context: try unsigned("context", context),
          threads: try unsigned("threads", threads), drop_oldest_turns: dropOldestTurns ? 1 : 0,
          no_speculation: speculate ? 0 : 1)
        return wick_conversation_start(model, tokenizer, &options, &made)
      })
  }

  private init(_ handle: Handle) {
    self.handle = handle
    self.worker = Worker { _ = handle.use(wick_conversation_cancel) }
  }

  /// Adds a message that needs no reply: the system message, or one of an earlier chat.
  public func add(_ role: Message.Role, _ text: String) async throws {
    try await inTurn { try check(wick_conversation_add($0, role.rawValue, text, text.utf8.count)) }
  }

  /// Adds the user's message, and gives the whole reply. If the task is cancelled, this throws
  /// `CancellationError`, and the reply so far stays among the messages.
  public func reply(to text: String, sampling: Sampling = Sampling()) async throws -> String {
    let reply = try await inTurn { chat in
      var reply = ""
      try generate(in: chat, text, sampling) { reply += $0 }
      return reply
    }
    try Task.checkCancellation()
    return reply
  }

  /// The same in pieces of whole characters. The reply is cancelled if its reader is, or drops the stream.
  public func stream(_ text: String, sampling: Sampling = Sampling()) -> AsyncThrowingStream<
    String, any Error
  > {
    worker.stream { [handle] yield in try handle.use { try generate(in: $0, text, sampling, yield) } }
  }

  /// Ends the reply in progress soon, with no error. Its text so far is kept.
  public func cancel() { _ = handle.use(wick_conversation_cancel) }

  public func messages() async throws -> [Message] {
    try await inTurn { chat in
      var messages: UnsafeMutablePointer<wick_message>?
      var count = 0
      defer { wick_free(messages) }
      try check(wick_conversation_messages(chat, &messages, &count))
      return UnsafeBufferPointer(start: messages, count: count).map {
        Message(Message.Role(rawValue: $0.role)!, String($0.text, bytes: $0.bytes))
      }
    }
  }

  public func replyInfo() async throws -> ReplyInfo {
    try await inTurn { chat in
      var info = wick_reply_info()
      info.size = MemoryLayout<wick_reply_info>.stride
      try check(wick_conversation_reply_info(chat, &info))
      return ReplyInfo(info)
    }
  }

  /// Keeps only the first `count` messages.
  public func rewind(to count: Int) async throws {
    try await inTurn { try check(wick_conversation_rewind($0, unsigned("count", count))) }
  }

  /// Another conversation, with a copy of the messages and the cache.
  public func fork() async throws -> Conversation {
    try await inTurn { [handle] chat in
      Conversation(
        try Handle(borrowing: handle.borrowed, free: wick_conversation_free) {
          wick_conversation_fork(chat, &$0)
        })
    }
  }

  /// The messages and the cache, for `restore(_:)`.
  public func save() async throws -> Data {
    try await inTurn { chat in try takeData { wick_conversation_save(chat, &$0, &$1) } }
  }

  /// Takes what a conversation with the same model has saved. If it is refused, nothing changes.
  public func restore(_ saved: Data) async throws {
    try await inTurn { chat in
      try saved.withUnsafeBytes { try check(wick_conversation_restore(chat, $0.baseAddress, $0.count)) }
    }
  }

  private func inTurn<Output: Sendable>(
    _ body: @escaping @Sendable (OpaquePointer) throws -> Output
  ) async throws -> Output {
    try await worker.perform { [handle] in try handle.use(body) }
  }
}

private func generate(
  in chat: OpaquePointer, _ text: String, _ sampling: Sampling, _ yield: (String) -> Void
) throws {
  try Arguments.with { try check(wick_conversation_ask(chat, text, text.utf8.count, sampling.lend(in: $0))) }
  while true {
    let piece = try list { wick_conversation_next(chat, &$0, &$1) }
    if piece.isEmpty { return }
    yield(String(piece.baseAddress, bytes: piece.count))
  }
}
