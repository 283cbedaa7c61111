// Reads a tokenizer.json.
#include <algorithm>

#include "text/support/failure.h"
#include "text/support/utf8.h"
#include "text/tokenizer/pipeline.h"

namespace wick::text {
namespace {

constexpr size_t kMaxSteps = 16;
constexpr size_t kMaxAddedBytes = 256;
constexpr size_t kMaxReplacementBytes = 16;
// What ByteLevel splits by. The file does not spell it out.
constexpr char kGpt2Words[] = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// A step is null, one object, or a Sequence with its steps under `key`.
void add_steps(Json step, std::string_view key, std::vector<Json>& steps) {
  if (step.is_null()) return;
  if (step["type"].string() == "Sequence") {
    for (const Json inner : step[key]) add_steps(inner, key, steps);
    return;
  }
  if (steps.size() == kMaxSteps) step.fail_as_unsupported("more than 16 " + std::string(key));
  steps.push_back(step);
}

std::vector<Json> steps_of(Json step, std::string_view key) {
  std::vector<Json> steps;
  add_steps(step, key, steps);
  return steps;
}

template <class Enum>
Enum one_of(Json name, std::initializer_list<std::string_view> names, const std::string& what) {
  const auto* found = std::find(names.begin(), names.end(), name.string());
  if (found == names.end()) name.fail_as_unsupported(what + " " + shown(name.string()));
  return static_cast<Enum>(found - names.begin());
}

std::string short_text(Json text) {
  if (text.string().size() > kMaxReplacementBytes)
    text.fail_as_unsupported("the text " + shown(text.string()));
  return std::string(text.string());
}

std::string literal_pattern(Json step) {
  const Json pattern = step["pattern"]["String"];
  if (pattern.is_null()) step.fail_as_unsupported("a 'Replace' of a regular expression");
  if (pattern.string().empty()) pattern.fail_as_damaged("is empty");
  return short_text(pattern);
}

Normalizer read_normalizer(Json step) {
  using Type = Normalizer::Type;
  Normalizer result;
  result.type =
      one_of<Type>(step["type"], {"NFC", "NFD", "NFKC", "NFKD", "Prepend", "Replace"}, "the normalizer");
  if (result.type == Type::Prepend) result.content = short_text(step["prepend"]);
  if (result.type == Type::Replace) {
    result.pattern = literal_pattern(step);
    result.content = short_text(step["content"]);
  }
  return result;
}

MarkSpaces read_metaspace(Json step) {
  using Prepend = MarkSpaces::Prepend;
  MarkSpaces result{short_text(step["replacement"]), Prepend::Always};
  if (result.mark.empty() || first_character(result.mark).size != result.mark.size()) {
    step["replacement"].fail_as_damaged("is not one character");
  }
  if (!step["prepend_scheme"].is_null()) {
    result.prepend =
        one_of<Prepend>(step["prepend_scheme"], {"never", "first", "always"}, "the prepend_scheme");
  }
  if (!step["add_prefix_space"].flag(true)) result.prepend = Prepend::Never;
  return result;
}

void read_splitter(Json step, std::vector<Splitter>& splitters) {
  using Behavior = Split::Behavior;
  const std::string_view type = step["type"].string();
  if (type == "ByteLevel") {
    if (step["add_prefix_space"].flag(true))
      splitters.emplace_back(MarkSpaces{" ", MarkSpaces::Prepend::Always});
    if (step["use_regex"].flag(true)) splitters.emplace_back(Split{Regex::of_pattern(kGpt2Words)});
    splitters.emplace_back(SpellBytes{});
  } else if (type == "Split") {
    const Json literal = step["pattern"]["String"];
    splitters.emplace_back(
        Split{literal.is_null() ? Regex::of_pattern(step["pattern"]["Regex"].string())
                                : Regex::of_literal(literal.string()),
              one_of<Behavior>(step["behavior"],
                               {"Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"},
                               "the behavior"),
              step["invert"].flag()});
  } else if (type == "Digits") {
    splitters.emplace_back(Split{Regex::of_pattern(step["individual_digits"].flag() ? "\\p{N}" : "\\p{N}+")});
  } else if (type == "Metaspace") {
    const MarkSpaces spaces = read_metaspace(step);
    splitters.emplace_back(spaces);
    if (step["split"].flag(true)) {
      splitters.emplace_back(Split{Regex::of_literal(spaces.mark), Behavior::MergedWithNext});
    }
  } else {
    step.fail_as_unsupported("the pre-tokenizer " + shown(type));
  }
}

void read_splitters(Json steps, Pipeline& pipeline) {
  bool has_bytes = false;
  for (const Json step : steps_of(steps, "pretokenizers")) {
    const bool spells_bytes = step["type"].string() == "ByteLevel";
    if (spells_bytes && has_bytes) step.fail_as_unsupported("the pre-tokenizer 'ByteLevel' twice");
    has_bytes = has_bytes || spells_bytes;
    read_splitter(step, pipeline.splitters);
  }
}

// A merge is "a b" in older files, and ["a", "b"] in newer ones.
Bpe::Merge read_merge(Json entry, uint32_t rank, const Bpe& bpe) {
  std::string left;
  std::string right;
  if (entry.is_string()) {
    const size_t space = entry.string().find(' ');
    if (space == std::string::npos)
      entry.fail_as_damaged("has " + shown(entry.string()) + ", which is no pair");
    left = entry.string().substr(0, space);
    right = entry.string().substr(space + 1);
  } else {
    if (entry.size() != 2) entry.fail_as_damaged("has an entry that is no pair");
    Json::Iterator part = entry.begin();
    left = (*part).string();
    ++part;
    right = (*part).string();
  }
  const Bpe::Merge merge{bpe.find(left), bpe.find(right), bpe.find(left + right), rank};
  if (merge.left == kNoToken || merge.right == kNoToken || merge.result == kNoToken) {
    entry.fail_as_damaged("joins " + shown(left) + " and " + shown(right) +
                          ", but the vocabulary lacks one of " + "them or their result");
  }
  return merge;
}

void read_model(Json model, Bpe& bpe) {
  if (!model.is_object()) model.fail_as_damaged("is not an object");
  if (const Json type = model["type"]; type.is_null() ? model["merges"].is_null() : type.string() != "BPE") {
    model.fail_as_unsupported(type.is_null() ? "a model that is not BPE"
                                             : "the model " + shown(type.string()));
  }
  if (!model["dropout"].is_null()) model.fail_as_unsupported("BPE with 'dropout'");
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model[key].is_null() && !model[key].string().empty())
      model.fail_as_unsupported("BPE with " + shown(key));
  }

  const Json vocabulary = model["vocab"];
  const Json merges = model["merges"];
  if (!vocabulary.is_object()) vocabulary.fail_as_damaged("is not an object");
  if (!merges.is_array()) merges.fail_as_damaged("is not a list");
  bpe.vocabulary.reserve(vocabulary.size());
  for (const Json id : vocabulary) bpe.vocabulary[std::string(id.key())] = read_token(id);
  bpe.merges.reserve(merges.size());
  for (const Json entry : merges) {
    bpe.merges.push_back(read_merge(entry, static_cast<uint32_t>(bpe.merges.size()), bpe));
  }
  if (const Json unknown = model["unk_token"]; !unknown.is_null()) {
    bpe.unknown = bpe.find(std::string(unknown.string()));
  }
  bpe.fuse_unknown = model["fuse_unk"].flag();
  bpe.byte_fallback = model["byte_fallback"].flag();
  bpe.whole_words = model["ignore_merges"].flag();
}

void read_post_processor(Json step, Pipeline& pipeline) {
  const std::string_view type = step["type"].string();
  if (type == "ByteLevel") return;  // It changes only offsets.
  if (type != "TemplateProcessing") step.fail_as_unsupported("the post-processor " + shown(type));
  constexpr size_t kMostAround = 64;
  std::vector<Token> before;
  std::vector<Token>* side = &before;
  if (step["single"].size() > kMostAround) step["single"].fail_as_damaged("is too long");
  for (const Json item : step["single"]) {
    if (!item["Sequence"].is_null()) {
      side = &pipeline.after_text;
      continue;
    }
    const Json ids = step["special_tokens"][item["SpecialToken"]["id"].string()]["ids"];
    if (!ids.is_array() || ids.size() > kMostAround) ids.fail_as_damaged("is not a short list");
    for (const Json id : ids) side->push_back(read_token(id));
  }
  pipeline.before_text.insert(pipeline.before_text.begin(), before.begin(), before.end());
}

Spelling read_decoder(Json decoder) {
  if (decoder.is_null()) decoder.fail_as_unsupported("no decoder");
  Spelling spelling;
  bool is_fused = false;  // Until then, a step applies to each token.
  for (const Json step : steps_of(decoder, "decoders")) {
    const std::string_view type = step["type"].string();
    const bool is_first = !is_fused && spelling.space_mark.empty();
    if (type == "ByteLevel" && is_first) {
      spelling.byte_level = is_fused = true;
    } else if (type == "Replace" && is_first && step["content"].string() == " ") {
      spelling.space_mark = literal_pattern(step);
    } else if (type == "Metaspace" && is_first) {
      const MarkSpaces spaces = read_metaspace(step);
      spelling.space_mark = spaces.mark;
      spelling.drops_first_space = spaces.prepend != MarkSpaces::Prepend::Never;
    } else if (type == "ByteFallback" && !is_fused) {
      spelling.byte_fallback = true;
    } else if (type == "Fuse") {
      is_fused = true;
    } else if (type == "Strip" && is_fused && step["content"].string() == " " &&
               step["start"].integer() == 1 && step["stop"].integer() == 0) {
      spelling.drops_first_space = true;
    } else {
      step.fail_as_unsupported("this use of the decoder " + shown(type));
    }
  }
  return spelling;
}

}  // namespace

Token read_token(Json id) {
  if (id.integer() < 0 || id.integer() > INT32_MAX) {
    id.fail_as_damaged("has the id " + std::to_string(id.integer()) + ", which is out of range");
  }
  return static_cast<Token>(id.integer());
}

void read_added_token(Json entry, Token id, Pipeline& pipeline) {
  const std::string name(entry["content"].string());
  if (name.size() > kMaxAddedBytes) entry.fail_as_unsupported("the very long added token " + shown(name));
  if (entry["single_word"].flag())
    entry.fail_as_unsupported("'single_word' on the added token " + shown(name));
  AddedToken& token = pipeline.added[name];
  const bool special = entry["special"].flag() || token.special;
  token = {id, special, entry["normalized"].flag(!special), entry["lstrip"].flag(), entry["rstrip"].flag()};
}

Pipeline read_tokenizer_json(Json root) {
  Pipeline pipeline;
  read_model(root["model"], pipeline.bpe);
  for (const Json entry : root["added_tokens"]) read_added_token(entry, read_token(entry["id"]), pipeline);
  for (const Json step : steps_of(root["normalizer"], "normalizers")) {
    pipeline.normalizers.push_back(read_normalizer(step));
  }
  read_splitters(root["pre_tokenizer"], pipeline);
  for (const Json step : steps_of(root["post_processor"], "processors")) read_post_processor(step, pipeline);
  pipeline.spelling = read_decoder(root["decoder"]);
  return pipeline;
}

}  // namespace wick::text
