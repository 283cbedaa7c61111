#include "text/chat/history.h"

#include <algorithm>

namespace wick::text {
namespace {

std::vector<Token> prompt_without(const History& history, size_t dropped, const ChatFormat& format,
                                  size_t count) {
  const Message* all = history.messages.data();
  const size_t system = std::min(history.system_count(), count);
  std::vector<Message> seen(all, all + system);
  seen.insert(seen.end(), all + system + dropped, all + count);
  return format.encode(seen);
}

}  // namespace

size_t History::system_count() const {
  size_t count = 0;
  while (count < messages.size() && messages[count].role == Role::System) ++count;
  return count;
}

std::vector<Token> History::prompt(const ChatFormat& format, size_t count) const {
  return prompt_without(*this, dropped, format, count);
}

std::vector<Token> History::shorten(const ChatFormat& format, size_t count, size_t most) {
  const size_t system = system_count();
  std::vector<size_t> choices = {dropped};
  for (size_t i = system + dropped + 1; i < count; ++i) {
    if (messages[i].role == Role::User) choices.push_back(i - system);
  }
  dropped = *std::partition_point(choices.begin(), choices.end() - 1, [&](size_t choice) {
    return prompt_without(*this, choice, format, count).size() > most;
  });
  return prompt(format, count);
}

void History::rewind(size_t count) {
  // While the model still sees a turn, the cache stays of use only if the same ones stay dropped.
  if (count <= system_count() + dropped) dropped = 0;
  messages.resize(count);
}

}  // namespace wick::text
