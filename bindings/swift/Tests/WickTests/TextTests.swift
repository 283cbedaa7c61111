import Foundation
import Testing
import Wick
import WickText

// The JSON files have transformers' answers.
private func answers<Answers: Decodable>(_ name: String, as type: Answers.Type) throws -> Answers {
  try JSONDecoder().decode(type, from: Data(contentsOf: fixture("text/\(name)")))
}

private func recordedTurns(_ key: String) throws -> [Message] {
  try answers("chat.json", as: [String: [[String: String]]].self)[key]!
    .map { Message($0["role"] == "user" ? .user : .assistant, $0["content"]!) }
}

/// The model's bytes get no owner but what `make` gives.
private func start<Made>(_ name: String, _ make: (Model, Tokenizer) throws -> Made) throws -> Made {
  try make(
    Model(data: Data(contentsOf: fixture("text/\(name).pte"))), Tokenizer(contentsOf: fixture("text/\(name)"))
  )
}

private func refusal<Output>(_ call: () async throws -> Output) async -> WickError? {
  await #expect(throws: WickError.self) { _ = try await call() }
}

struct TextTests {
  let turns: [Message]
  let chat: Conversation

  init() throws {
    turns = try recordedTurns("turns")
    chat = try start("chat") { try Conversation(model: $0, tokenizer: $1, threads: 1) }
  }

  private func goOn(_ chat: Conversation) async throws {
    for asked in stride(from: try await chat.messages().count, to: turns.count, by: 2) {
      #expect(try await chat.reply(to: turns[asked].text) == turns[asked + 1].text)
    }
    #expect(try await chat.messages() == turns)
  }

  private func firstReply(_ sampling: Sampling) async throws -> String {
    try await chat.rewind(to: 0)
    return try await chat.reply(to: turns[0].text, sampling: sampling)
  }

  @Test func tokenizesLikeTransformers() throws {
    struct Text: Decodable { let text: String, plain: [Int32], ids: [Int32], decoded: String }
    struct Cases: Decodable { let texts: [Text] }
    let tokenizer = try Tokenizer(contentsOf: fixture("text/tokenizers/llama3"))
    for each in try answers("tokenizers/llama3/cases.json", as: Cases.self).texts {
      #expect(try tokenizer.encode(each.text) == each.plain)
      #expect(try tokenizer.encode(each.text, addSpecial: true, parseSpecial: true) == each.ids)
      #expect(try tokenizer.decode(each.ids, keepSpecial: true) == each.decoded)
    }
    #expect(try tokenizer.decode(tokenizer.encode("a\0🔥") + [tokenizer.find("<|eot_id|>")]) == "a\0🔥")
    #expect(try tokenizer.decode(tokenizer.encode("")) == "")
    expectRefusal(.invalidArgument, "\(tokenizer.size)") { try tokenizer.decode([Int32(tokenizer.size)]) }
    expectRefusal(.notFound, "absent") { try Tokenizer(contentsOf: fixture("text/absent")) }
  }

  @Test func streamsTransformersReplies() async throws {
    for asked in stride(from: 0, to: turns.count, by: 2) {
      var pieces: [String] = []
      for try await piece in chat.stream(turns[asked].text) { pieces.append(piece) }
      #expect(pieces.count > 1 && pieces.joined() == turns[asked + 1].text)
    }
    #expect(try await chat.messages() == turns)
    let info = try await chat.replyInfo()
    #expect(info.finish == .endOfTurn && (1..<info.promptTokens).contains(info.readTokens))
  }

  @Test func rewindsForksSavesAndRestores() async throws {
    for message in turns[..<2] { try await chat.add(message.role, message.text) }
    let saved = try await chat.save()
    let fork = try await chat.fork()
    async let forked: Void = goOn(fork)
    try await goOn(chat)
    try await forked
    try await chat.rewind(to: 2)
    #expect(try await chat.messages() == Array(turns[..<2]))

    try await fork.rewind(to: 0)
    #expect(await refusal { try await fork.restore(saved.prefix(9)) }?.message.contains("damaged") == true)
    try await fork.restore(saved)
    #expect(try await fork.messages() == Array(turns[..<2]))
    try await goOn(fork)
  }

  @Test func samples() async throws {
    #expect(
      try await firstReply(Sampling(maxTokens: 12, repetitionPenalty: 5))
        == recordedTurns("penalized")[1].text)
    #expect(try await chat.replyInfo().finish == .maxTokens)
    #expect(
      try await firstReply(Sampling(stop: ["none", "cord"]))
        == turns[1].text.components(separatedBy: "cord")[0])

    var replies: [String] = []
    for seed: UInt64 in [1, 1, 2] {
      replies.append(try await firstReply(Sampling(temperature: 50, maxTokens: 20, seed: seed)))
    }
    #expect(replies[0] == replies[1] && replies[1] != replies[2])
    #expect(try await firstReply(Sampling(temperature: 50, topK: 1)) == turns[1].text)
    #expect(try await firstReply(Sampling(temperature: 50, topP: 1e-6)) == turns[1].text)
    for bad in [Sampling(temperature: -1), Sampling(topP: 0), Sampling(topK: -1)] {
      #expect(await refusal { try await firstReply(bad) }?.status == .invalidArgument)
    }
  }

  @Test func cancellingNeverReachesTheNextReply() async throws {
    let task = Task {
      withUnsafeCurrentTask { $0?.cancel() }
      return try await chat.reply(to: turns[0].text)
    }
    await #expect(throws: CancellationError.self) { try await task.value }
    #expect(try await chat.messages().isEmpty)
    for _ in 0..<10 {
      for try await _ in chat.stream(turns[0].text) { break }
      #expect(try await turns[1].text.hasPrefix(chat.messages()[1].text))
      chat.cancel()
      #expect(try await firstReply(Sampling()) == turns[1].text)
      try await chat.rewind(to: 0)
    }
  }

  @Test func takesItsOptions() async throws {
    let small = try start("chat") { try Conversation(model: $0, tokenizer: $1, context: 64) }
    let long = String(repeating: turns[0].text, count: 30)
    #expect(await refusal { for try await _ in small.stream(long) {} }?.status == .limitExceeded)
    #expect(try await small.messages().isEmpty)

    let forgetful = try start("chat") {
      try Conversation(model: $0, tokenizer: $1, dropOldestTurns: true, context: 64, speculate: false)
    }
    for _ in 0..<5 { _ = try await forgetful.reply(to: turns[0].text, sampling: Sampling(maxTokens: 8)) }
    let info = try await forgetful.replyInfo()
    #expect(info.droppedMessages > 0 && info.guessedTokens == 0 && info.context == 64)

    let template = "{{ raise_exception('No chat today') }}"
    let error = await refusal {
      try await start("chat") { try Conversation(model: $0, tokenizer: $1, chatTemplate: template) }.reply(
        to: "Hi")
    }
    #expect(error?.message.contains("No chat today") == true)
  }

  @Test func transcribes() async throws {
    let file = fixture("text/tones.wav")
    let wav = try Data(contentsOf: file)
    let numbers = try Tensor(bytes: wav[44...], dtype: .int16, shape: [wav.count / 2 - 22])
    let stereo = try numbers.elements(of: Int16.self).flatMap { [Float($0) / 32768, Float($0) / 32768] }
    let expected = try answers("whisper.json", as: [String: String].self)

    let whisper = try start("whisper") { try Transcriber(model: $0, tokenizer: $1) }
    for recording in [Recording.file(file), .wav(wav), .samples(stereo, rate: 16000, channels: 2)] {
      #expect(try await whisper.transcribe(recording) == expected["detected"])
    }
    #expect(
      await refusal { try await whisper.transcribe(.wav(Data(count: 50))) }?.message.contains("WAV") == true)

    let german = try start("whisper") { try Transcriber(model: $0, tokenizer: $1, language: "de") }
    var segments: [Segment] = []
    for try await segment in german.segments(of: .file(file)) { segments.append(segment) }
    let seconds = Double(numbers.elementCount) / 16000
    #expect(segments.map(\.text) == [expected["de"]!])
    #expect(segments.map { [$0.start, $0.end, $0.duration] } == [[0, seconds, seconds]])
  }
}
