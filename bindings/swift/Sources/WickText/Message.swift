internal import CWickText

public struct Message: Equatable, Sendable {
  /// The raw values are the C API's codes.
  public enum Role: Int32, Sendable { case system, user, assistant }

  public let role: Role
  public let text: String

  public init(_ role: Role, _ text: String) {
    self.role = role
    self.text = text
  }
}

/// About a conversation's latest reply.
public struct ReplyInfo: Equatable, Sendable {
  /// The raw values are the C API's codes.
  public enum Finish: Int32, Sendable {
    case endOfTurn = 1
    case stop, maxTokens, cancelled, failed
  }

  /// Why it ended. Nil if there has been none.
  public let finish: Finish?
  /// All that came before the reply.
  public let promptTokens: Int
  /// Those of them that the cache did not have yet.
  public let readTokens: Int
  public let replyTokens: Int
  /// Those of them that speculation guessed, so that they took no run.
  public let guessedTokens: Int
  /// The oldest ones, which the model no longer sees.
  public let droppedMessages: Int
  /// The most tokens that the prompt and the reply may have together.
  public let context: Int

  init(_ raw: wick_reply_info) {
    finish = Finish(rawValue: raw.finish)
    promptTokens = raw.prompt_tokens
    readTokens = raw.read_tokens
    replyTokens = raw.reply_tokens
    guessedTokens = raw.guessed_tokens
    droppedMessages = raw.dropped_messages
    context = raw.context
  }
}
