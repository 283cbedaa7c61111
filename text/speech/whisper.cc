#include "text/speech/whisper.h"

#include <algorithm>
#include <cmath>

#include "text/chat/metadata.h"
#include "text/chat/sampler.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

constexpr char kEncoder[] = "encoder";
constexpr char kDecoder[] = "text_decoder";

[[noreturn]] void refuse(std::string_view problem) {
  fail(Status::Unsupported, "the model is not a Whisper that wick knows: ", problem,
       ".\nExport it in float32 with wick.export or optimum-executorch.");
}

Decoder decoder_of(Session& session, const Folder& folder) {
  if (!session.method_info(kEncoder) || !session.method_info(kDecoder)) {
    refuse("it lacks the methods 'encoder' and 'text_decoder'");
  }
  Signature signature = Signature::of(session.model(), kDecoder);
  if (!signature.speech || !signature.positions) refuse("'text_decoder' lacks the speech or the position");
  check_vocabulary(folder, signature.vocabulary);

  // optimum's cache has more slots than Whisper has positions.
  constexpr int64_t kPositions = 448;
  const Json most = folder.generation_config.root()["max_length"];
  auto context =
      static_cast<size_t>(most.is_null() ? kPositions : std::clamp<int64_t>(most.integer(), 0, kPositions));
  if (const size_t slots = cache_size(session); slots > 0) context = std::min(context, slots);
  if (context < 8) refuse("its context has only " + std::to_string(context) + " tokens");
  return {session, std::move(signature), context};
}

bool is_silent(Span<const float> samples) {
  constexpr float kFaintest = 1e-4F;  // About three steps of a 16-bit recording.
  return std::all_of(samples.begin(), samples.end(),
                     [](float sample) { return std::abs(sample) < kFaintest; });
}

void rule_out(const std::vector<Token>& tokens, std::vector<float>& logits) {
  for (const Token token : tokens) {
    if (static_cast<size_t>(token) < logits.size()) logits[static_cast<size_t>(token)] = -INFINITY;
  }
}

}  // namespace

Whisper::Whisper(const Model& model, const Tokenizer& tokenizer, const TranscriberOptions& options)
    : tokenizer_(tokenizer),
      session_(session_of(model, options.threads)),
      decoder_(decoder_of(session_, Folder::of(tokenizer))) {
  read_encoder(model);
  read_settings(options.language);
  must(session_.load_method(kEncoder));
  must(session_.load_method(kDecoder));
}

void Whisper::read_encoder(const Model& model) {
  const MethodInfo info = must(model.method_info(kEncoder));
  const TensorView input = info.input_count() == 1 ? info.input(0).declared.tensor() : TensorView();
  const Shape& shape = input.shape();
  if (input.dtype() != DType::Float32 || shape.rank() != 3 || shape[0] != 1 || shape[1] < 1 ||
      shape[1] > 256 || shape[2] < 2 || shape[2] > 30'000 || info.output_count() == 0) {
    refuse("'encoder' does not take float32 [1, bands, frames]");
  }
  bands_ = static_cast<size_t>(shape[1]);
  frames_ = static_cast<size_t>(shape[2]);
}

void Whisper::read_settings(const std::string& language) {
  const Folder& folder = Folder::of(tokenizer_);
  const Json config = folder.generation_config.root();
  if (config["no_timestamps_token_id"].is_null()) {
    fail(Status::NotFound, "the tokenizer comes with no generation_config.json of Whisper.\n",
         "Use the model's whole folder from Hugging Face.");
  }
  const auto token_of = [this](Json id) {
    const Token token = read_token(id);
    if (static_cast<size_t>(token) >= decoder_.signature().vocabulary)
      id.fail_as_damaged("is no token of the model");
    return token;
  };
  start_ = token_of(config["decoder_start_token_id"]);
  no_timestamps_ = token_of(config["no_timestamps_token_id"]);
  ends_ = end_tokens(session_, folder);
  never_ = tokens_of(config["suppress_tokens"]);
  never_first_ = tokens_of(config["begin_suppress_tokens"]);

  const Json languages = config["lang_to_id"];
  const bool is_multilingual = config["is_multilingual"].flag(true) && languages.size() > 0;
  if (is_multilingual) {
    task_ = token_of(config["task_to_id"]["transcribe"]);
    for (const Json id : languages) {
      if (language.empty() || id.key() == "<|" + language + "|>") languages_.push_back(token_of(id));
    }
  }
  if (!language.empty() && (is_multilingual ? languages_.empty() : language != "en")) {
    fail(Status::InvalidArgument, "the model does not know the language ", shown(language), ".\n",
         is_multilingual ? "Give a code such as en, de or zh" : "Use en", ", or no language.");
  }
}

void Whisper::begin_recording() {
  prompt_.clear();
  is_cancelled_ = false;
}

void Whisper::cancel() {
  is_cancelled_ = true;
  session_.cancel();
}

void Whisper::check_not_cancelled() const {
  if (is_cancelled_) fail(Status::Cancelled, "the transcription was cancelled");
}

std::vector<float> Whisper::logits_after(Span<const Token> sequence) {
  const Span<const float> logits = decoder_.read(sequence, 1, [this] { check_not_cancelled(); });
  return {logits.begin(), logits.end()};
}

// The first part of a recording that is not silent decides its language.
std::vector<Token> Whisper::prompt() {
  if (languages_.empty()) return {start_, no_timestamps_};
  const std::vector<float> logits = logits_after({&start_, 1});
  const Token language = *std::max_element(languages_.begin(), languages_.end(), [&](Token a, Token b) {
    return logits[static_cast<size_t>(a)] < logits[static_cast<size_t>(b)];
  });
  return {start_, language, task_, no_timestamps_};
}

std::string Whisper::transcribe(Span<const float> samples) {
  check_not_cancelled();
  if (is_silent(samples)) return {};  // Whisper would make words up.
  const std::vector<float> features = log_mel(samples, bands_, frames_);
  const Shape shape = {1, static_cast<int64_t>(bands_), static_cast<int64_t>(frames_)};
  decoder_.clear();
  check_not_cancelled();
  decoder_.set_speech(must(session_.run(kEncoder, {TensorView(features.data(), shape)}))[0].tensor());

  if (prompt_.empty()) prompt_ = prompt();
  std::vector<Token> sequence = prompt_;
  Detokenizer detokenizer(Folder::of(tokenizer_).pipeline, false);
  std::string text;
  while (sequence.size() < decoder_.context()) {
    std::vector<float> logits = logits_after(sequence);
    rule_out(never_, logits);
    if (sequence.size() == prompt_.size()) rule_out(never_first_, logits);
    const Token token = likeliest(logits);
    if (std::find(ends_.begin(), ends_.end(), token) != ends_.end()) break;
    sequence.push_back(token);
    if (token < no_timestamps_) detokenizer.add(token, text);  // The timestamps come after that one.
  }
  detokenizer.finish(text);
  return text;
}

}  // namespace wick::text
