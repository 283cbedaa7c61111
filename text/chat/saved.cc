// A saved conversation is "wickchat", a version, the history, the cached tokens, a hash of all that, and then
// the saved session, which has checks of its own. Numbers are little-endian.
#include <algorithm>

#include "text/chat/history.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

constexpr std::string_view kMagic = "wickchat";
constexpr uint32_t kVersion = 1;

// FNV-1a.
uint32_t hash_of(Bytes bytes) {
  uint32_t hash = 2166136261U;
  for (const uint8_t byte : bytes) hash = (hash ^ byte) * 16777619U;
  return hash;
}

void put(size_t number, std::vector<uint8_t>& bytes) {
  for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<uint8_t>(number >> shift));
}

[[noreturn]] void fail_as_damaged() {
  fail(Status::InvalidProgram, "the saved conversation is damaged or cut short.\nStart a new one.");
}

class Reader {
 public:
  explicit Reader(Bytes bytes) : bytes_(bytes) {}

  Bytes read() const { return bytes_.subspan(0, at_); }
  Bytes rest() const { return bytes_.subspan(at_, bytes_.size() - at_); }

  std::string_view text(size_t size) {
    if (size > rest().size()) fail_as_damaged();
    at_ += size;
    return {reinterpret_cast<const char*>(bytes_.data()) + at_ - size, size};
  }
  uint32_t number() {
    const std::string_view bytes = text(4);
    uint32_t number = 0;
    for (size_t i = 0; i < 4; ++i) number |= uint32_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return number;
  }

 private:
  Bytes bytes_;
  size_t at_ = 0;
};

}  // namespace

std::vector<uint8_t> write_saved(const History& history, Span<const Token> cached, Bytes session) {
  std::vector<uint8_t> bytes(kMagic.begin(), kMagic.end());
  put(kVersion, bytes);
  put(history.dropped, bytes);
  put(history.messages.size(), bytes);
  for (const Message& message : history.messages) {
    put(static_cast<size_t>(message.role), bytes);
    put(message.text.size(), bytes);
    bytes.insert(bytes.end(), message.text.begin(), message.text.end());
  }
  put(cached.size(), bytes);
  for (const Token token : cached) put(static_cast<size_t>(token), bytes);
  put(hash_of(bytes), bytes);
  bytes.insert(bytes.end(), session.begin(), session.end());
  return bytes;
}

SavedConversation read_saved(Bytes bytes) {
  Reader reader(bytes);
  if (reader.text(std::min(kMagic.size(), bytes.size())) != kMagic) {
    fail(Status::InvalidProgram, "this is not a saved conversation.\nGive what a conversation has saved.");
  }
  if (const uint32_t version = reader.number(); version != kVersion) {
    fail(Status::Unsupported, "the saved conversation is of version ", version,
         ", and this wick reads version ", kVersion, ".\nUse the wick that saved it.");
  }
  SavedConversation saved;
  History& history = saved.history;
  history.dropped = reader.number();
  for (uint32_t left = reader.number(); left > 0; --left) {
    const auto role = static_cast<Role>(std::min<uint32_t>(reader.number(), UINT8_MAX));
    const std::string_view text = reader.text(reader.number());
    if (!catching([&] { check_message(role, text); })) fail_as_damaged();
    history.messages.push_back({role, std::string(text)});
  }
  for (uint32_t left = reader.number(); left > 0; --left)
    saved.cached.push_back(static_cast<Token>(reader.number()));
  const uint32_t hash = hash_of(reader.read());
  if (reader.number() != hash || history.dropped > history.messages.size() - history.system_count()) {
    fail_as_damaged();
  }
  saved.session = reader.rest();
  return saved;
}

}  // namespace wick::text
