internal import CWickText
import Foundation
import Wick

public enum Recording: Sendable {
  /// A WAV file of any rate and length, which is read as it is needed.
  case file(URL)
  /// The contents of such a file.
  case wav(Data)
  /// Samples from -1 to 1. Those of several channels take turns.
  case samples([Float], rate: UInt32, channels: UInt32 = 1)

  fileprivate func open(in whisper: OpaquePointer) throws -> Int32 {
    switch self {
    case .file(let url): wick_transcriber_open(whisper, try cPath(url))
    case .wav(let data): data.withUnsafeBytes { wick_transcriber_open_wav(whisper, $0.baseAddress, $0.count) }
    case .samples(let samples, let rate, let channels):
      wick_transcriber_open_samples(whisper, samples, samples.count, rate, channels)
    }
  }
}

/// What is said in up to 30 seconds of a recording. Times are in seconds.
public struct Segment: Equatable, Sendable {
  /// The texts of all segments, joined as they are, make the transcript.
  public let text: String
  public let start: Double
  public let end: Double
  /// Of the whole recording, so `end / duration` is the progress.
  public let duration: Double
}

/// Turns speech into text with Whisper. Recordings take turns on a queue of its own.
public final class Transcriber: Sendable {
  private let handle: Handle
  private let worker: Worker

  /// This loads the model's methods, so keep it off the main thread. `language` is Whisper's code, such as
  /// `en`, and nil lets the model tell. 0 `threads` means one for each fast core.
  public init(model: Model, tokenizer: Tokenizer, language: String? = nil, threads: Int = 0) throws {
    let handle = try tokenizer.start(with: model, free: wick_transcriber_free) {
      model, tokenizer, arguments, made in
      var options = wick_transcriber_options(
        size: MemoryLayout<wick_transcriber_options>.stride, language: try language.map(arguments.string),
        threads: try unsigned("threads", threads))
      return wick_transcriber_start(model, tokenizer, &options, &made)
    }
    self.handle = handle
    self.worker = Worker { _ = handle.use(wick_transcriber_cancel) }
  }

  /// The whole transcript. If the task is cancelled, this throws `CancellationError`.
  public func transcribe(_ recording: Recording) async throws -> String {
    try await worker.perform { [self] in
      var transcript = ""
      try read(recording) { transcript += $0.text }
      return transcript
    }
  }

  /// The same as it is made. The work is cancelled if its reader is, or drops the stream.
  public func segments(of recording: Recording) -> AsyncThrowingStream<Segment, any Error> {
    worker.stream { [self] yield in try read(recording, yield) }
  }

  private func read(_ recording: Recording, _ yield: (Segment) -> Void) throws {
    try handle.use { whisper in
      try check(recording.open(in: whisper))
      while true {
        var next: UnsafePointer<wick_segment>?
        try check(wick_transcriber_next(whisper, &next))
        guard let raw = next?.pointee else { return }
        let text = String(raw.text, bytes: raw.bytes)
        yield(Segment(text: text, start: raw.start, end: raw.end, duration: raw.duration))
      }
    }
  }
}
