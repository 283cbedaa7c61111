// Reads a tokenizer.model, which is a protocol buffer of SentencePiece, as transformers converts it.
#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "text/support/failure.h"
#include "text/support/utf8.h"
#include "text/tokenizer/pipeline.h"

namespace wick::text {
namespace {

using protozero::pbf_reader;

constexpr char kSpaceMark[] = "\u2581";
constexpr size_t kMaxPieceBytes = 256;

constexpr uint32_t message(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}
constexpr uint32_t number(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

enum class PieceType : uint8_t { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

struct Piece {
  std::string name;
  float score = 0;
  PieceType type = PieceType::Normal;
};

// The defaults are those of the schema.
struct ModelFile {
  std::vector<Piece> pieces;
  bool has_normalizer = false;  // It comes last, so a file that is cut short lacks it.
  bool is_bpe = false;
  bool space_is_suffix = false;
  bool has_character_map = false;
  bool adds_space = true;
  bool removes_spaces = true;
  bool marks_spaces = true;
};

Piece read_piece(pbf_reader reader) {
  Piece piece;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case message(1): piece.name = reader.get_string(); break;
      case protozero::tag_and_type(2U, protozero::pbf_wire_type::fixed32):
        piece.score = reader.get_float();
        break;
      case number(3): piece.type = static_cast<PieceType>(reader.get_uint32() & 0xff); break;
      default: reader.skip();
    }
  }
  return piece;
}

void read_trainer(pbf_reader reader, ModelFile& file) {
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case number(3): file.is_bpe = reader.get_uint32() == 2; break;
      case number(24): file.space_is_suffix = reader.get_uint32() != 0; break;
      default: reader.skip();
    }
  }
}

void read_normalizer(pbf_reader reader, ModelFile& file) {
  file.has_normalizer = true;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case message(2): file.has_character_map = !reader.get_view().empty(); break;
      case number(3): file.adds_space = reader.get_uint32() != 0; break;
      case number(4): file.removes_spaces = reader.get_uint32() != 0; break;
      case number(5): file.marks_spaces = reader.get_uint32() != 0; break;
      default: reader.skip();
    }
  }
}

[[noreturn]] void fail_as_damaged(std::string_view name, std::string_view problem) {
  fail(Status::InvalidProgram, name, " is damaged, or is not of SentencePiece: ", problem,
       ".\nDownload the file again, or use the model's tokenizer.json.");
}

ModelFile read_file(std::string_view name, std::string_view contents) {
  if (starts_with(contents, "IQ== 0")) {
    fail(Status::Unsupported, name, " is of tiktoken, and lacks the special tokens and the rule for words.\n",
         "Use the tokenizer.json of the model's Hugging Face folder.");
  }
  ModelFile file;
  try {
    for (pbf_reader reader(contents.data(), contents.size()); reader.next();) {
      switch (reader.tag_and_type()) {
        case message(1): file.pieces.push_back(read_piece(reader.get_message())); break;
        case message(2): read_trainer(reader.get_message(), file); break;
        case message(3): read_normalizer(reader.get_message(), file); break;
        default: reader.skip();
      }
    }
  } catch (const protozero::exception& error) {
    fail_as_damaged(name, error.what());
  }
  if (file.pieces.empty() || !file.has_normalizer)
    fail_as_damaged(name, "it lacks its pieces or its normalizer");

  const std::pair<bool, const char*> unknown_parts[] = {
      {!file.is_bpe, "a model that is not BPE, such as 'Unigram'"},
      {file.has_character_map, "a 'precompiled_charsmap'"},
      {file.space_is_suffix, "'treat_whitespace_as_suffix'"},
      {file.removes_spaces, "'remove_extra_whitespaces'"},
      {!file.marks_spaces, "no 'escape_whitespaces'"}};
  for (const auto& [is_there, part] : unknown_parts) {
    if (!is_there) continue;
    fail(Status::Unsupported, name, " has ", part,
         ", which wick does not know.\nUse the model's tokenizer.json.");
  }
  return file;
}

// Any two pieces that make a third are merged, and the third's score says how soon.
void add_merges(const std::vector<Piece>& pieces, Bpe& bpe) {
  std::vector<float> scores;
  scores.reserve(pieces.size());
  for (const Piece& piece : pieces) scores.push_back(-piece.score);
  std::sort(scores.begin(), scores.end());
  for (const Piece& piece : pieces) {
    if (piece.type != PieceType::Normal && piece.type != PieceType::UserDefined) continue;
    const auto rank = std::lower_bound(scores.begin(), scores.end(), -piece.score) - scores.begin();
    for (size_t cut = 1; cut < piece.name.size(); ++cut) {
      const Token left = bpe.find(piece.name.substr(0, cut));
      const Token right = left == kNoToken ? kNoToken : bpe.find(piece.name.substr(cut));
      if (right != kNoToken)
        bpe.merges.push_back({left, right, bpe.find(piece.name), static_cast<uint32_t>(rank)});
    }
  }
}

}  // namespace

Pipeline read_sentencepiece(std::string_view name, std::string_view contents, Json config) {
  const ModelFile file = read_file(name, contents);
  Pipeline pipeline;
  Bpe& bpe = pipeline.bpe;
  for (const Piece& piece : file.pieces) {
    const auto id = static_cast<Token>(bpe.vocabulary.size());
    const bool is_text = catching([&] { check_text(piece.name, ""); }).ok();
    if (!is_text || piece.name.empty() || piece.name.size() > kMaxPieceBytes || std::isnan(piece.score) ||
        !bpe.vocabulary.emplace(piece.name, id).second) {
      fail_as_damaged(name, "piece " + std::to_string(id) + " is " + shown(piece.name));
    }
    const bool is_special = piece.type == PieceType::Unknown || piece.type == PieceType::Control;
    if (is_special || piece.type == PieceType::UserDefined) pipeline.added[piece.name] = {id, is_special};
    if (piece.type == PieceType::Unknown) bpe.unknown = id;
  }
  bpe.fuse_unknown = bpe.byte_fallback = true;
  add_merges(file.pieces, bpe);

  using Prepend = MarkSpaces::Prepend;
  const bool adds_space = config["add_prefix_space"].flag(file.adds_space);
  const Prepend where = config["legacy"].flag() ? Prepend::Always : Prepend::First;
  pipeline.splitters.emplace_back(MarkSpaces{kSpaceMark, adds_space ? where : Prepend::Never});
  pipeline.spelling = {false, true, kSpaceMark, adds_space};
  return pipeline;
}

}  // namespace wick::text
