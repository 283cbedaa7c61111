#include "api/session/saved_state.h"

#include <algorithm>
#include <cstring>

#include "runtime/file/flatbuffer.h"
#include "runtime/message.h"

namespace wick {
namespace {

constexpr size_t kBlock = 1024;
constexpr uint8_t kZeros[kBlock] = {};
constexpr uint64_t kMostSavedBytes = 2000 << 20;  // A FlatBuffer ends at 2 GiB.

// It follows the FlatBuffer. Each step can be undone, so a change in any one word shows.
uint64_t checksum_of(Bytes bytes) {
  uint64_t sum = bytes.size();
  for (size_t at = 0; at < bytes.size(); at += sizeof(sum)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof(word), bytes.size() - at));
    sum = ((sum << 29 | sum >> 35) ^ word) * 0x9e3779b97f4a7c15;
  }
  return sum;
}

// The runs of blocks that are not all zeros.
std::vector<Bytes> pieces_of(Bytes memory) {
  std::vector<Bytes> pieces;
  for (size_t done = 0; done < memory.size(); done += kBlock) {
    const Bytes block = memory.subspan(done, std::min(kBlock, memory.size() - done));
    if (std::memcmp(block.data(), kZeros, block.size()) == 0) continue;
    if (pieces.empty() || pieces.back().end() != block.begin()) pieces.emplace_back(block.data(), 0);
    pieces.back() = {pieces.back().data(), pieces.back().size() + block.size()};
  }
  return pieces;
}

uint64_t saved_bytes(Bytes memory) {
  constexpr uint64_t kTableBytes = 64;
  uint64_t bytes = kTableBytes;
  for (const Bytes piece : pieces_of(memory)) bytes += piece.size() + kTableBytes;
  return bytes;
}

flatbuffers::Offset<fb::SavedBuffer> write_buffer(flatbuffers::FlatBufferBuilder& builder, Bytes memory) {
  std::vector<flatbuffers::Offset<fb::SavedPiece>> pieces;
  for (const Bytes piece : pieces_of(memory)) {
    pieces.push_back(fb::CreateSavedPiece(builder, static_cast<uint64_t>(piece.data() - memory.data()),
                                          builder.CreateVector(piece.data(), piece.size())));
  }
  return fb::CreateSavedBufferDirect(builder, memory.size(), &pieces);
}

}  // namespace

void clear_sparsely(Span<uint8_t> memory) {
  for (size_t done = 0; done < memory.size(); done += kBlock) {
    const size_t count = std::min(kBlock, memory.size() - done);
    copy_sparsely({kZeros, count}, memory.subspan(done, count));
  }
}

void copy_sparsely(Bytes from, Span<uint8_t> to) {
  for (size_t done = 0; done < to.size(); done += kBlock) {
    const size_t count = std::min(kBlock, to.size() - done);
    if (std::memcmp(&to[done], &from[done], count) != 0) std::memcpy(&to[done], &from[done], count);
  }
}

Status save_state(const StateMemory& state, uint64_t model, std::vector<uint8_t>& saved, Diagnostic& diag) {
  uint64_t bytes = kBlock + saved_bytes(state.shared);
  for (const StateMemory::OfMethod& method : state.methods) {
    bytes += kBlock + method.name.size();
    for (const Span<uint8_t>& buffer : method.buffers) bytes += saved_bytes(buffer);
  }
  WICK_CHECK(diag, bytes <= kMostSavedBytes, LimitExceeded,
             "the state takes {} bytes, but at most {} can be saved.\nCopy its buffers with state().", bytes,
             kMostSavedBytes);
  flatbuffers::FlatBufferBuilder builder(static_cast<size_t>(bytes));
  std::vector<flatbuffers::Offset<fb::SavedMethod>> methods;
  for (const StateMemory::OfMethod& method : state.methods) {
    std::vector<flatbuffers::Offset<fb::SavedBuffer>> buffers;
    buffers.reserve(method.buffers.size());
    for (const Span<uint8_t>& buffer : method.buffers) buffers.push_back(write_buffer(builder, buffer));
    const auto name = builder.CreateString(std::string(method.name));
    methods.push_back(fb::CreateSavedMethod(builder, name, builder.CreateVector(buffers)));
  }
  const auto shared = state.shared.empty() ? 0 : write_buffer(builder, state.shared);
  fb::FinishSavedSessionBuffer(builder, fb::CreateSavedSessionDirect(builder, model, &methods, shared));
  const Bytes table(builder.GetBufferPointer(), builder.GetSize());
  const uint64_t checksum = checksum_of(table);
  saved.resize(table.size() + sizeof(checksum));
  std::memcpy(std::copy(table.begin(), table.end(), saved.data()), &checksum, sizeof(checksum));
  return Status::Ok;
}

Status open_saved_state(Bytes saved, uint64_t model, const fb::SavedSession*& root, Diagnostic& diag) {
  WICK_CHECK(diag, saved.size() >= 16 && fb::SavedSessionBufferHasIdentifier(saved.data()), InvalidArgument,
             "these {} bytes are not a saved session.\nPass what save() gave.", saved.size());
  const Bytes table = saved.subspan(0, saved.size() - sizeof(uint64_t));
  uint64_t checksum = 0;
  std::memcpy(&checksum, table.end(), sizeof(checksum));
  flatbuffers::Verifier::Options options;
  options.max_tables = static_cast<flatbuffers::uoffset_t>(saved.size() / 8);
  flatbuffers::Verifier verifier(table.data(), std::min<size_t>(table.size(), kMostSavedBytes), options);
  WICK_CHECK(diag, checksum == checksum_of(table) && fb::VerifySavedSessionBuffer(verifier), InvalidArgument,
             "the saved session of {} bytes is truncated or damaged.\nStart from a reset session.",
             saved.size());
  root = fb::GetSavedSession(saved.data());
  WICK_CHECK(diag, root->model() == model, InvalidArgument,
             "the session was saved with another model, or with another export of this one.\n"
             "Load the file that it was saved with, or start from a reset session.");
  return Status::Ok;
}

Status check_fit(const fb::SavedBuffer& saved, Span<uint8_t> memory, Diagnostic& diag) {
  WICK_CHECK(diag, saved.size() == memory.size(), InvalidArgument, "a buffer has {} bytes, and not {}",
             saved.size(), memory.size());
  uint64_t end = 0;
  for (const fb::SavedPiece& piece : tables_of(saved.pieces())) {
    const size_t bytes = span_of(piece.bytes()).size();
    WICK_CHECK(
        diag,
        piece.offset() >= end && piece.offset() <= memory.size() && bytes <= memory.size() - piece.offset(),
        InvalidArgument, "{} bytes at {} are out of place in a buffer of {}", bytes, piece.offset(),
        memory.size());
    end = piece.offset() + bytes;
  }
  return Status::Ok;
}

void restore_buffer(const fb::SavedBuffer& saved, Span<uint8_t> memory) {
  clear_sparsely(memory);
  for (const fb::SavedPiece& piece : tables_of(saved.pieces())) {
    const Bytes bytes = span_of(piece.bytes());
    std::copy(bytes.begin(), bytes.end(), memory.begin() + piece.offset());
  }
}

}  // namespace wick
