#include "text/chat/reply_text.h"

#include <algorithm>

#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {

ReplyText::ReplyText(const Pipeline& pipeline, std::vector<std::string> stops)
    : detokenizer_(pipeline, false), stops_(std::move(stops)) {
  for (const std::string& stop : stops_) {
    if (stop.empty()) fail(Status::InvalidArgument, "a stop string is empty.\nLeave it out.");
    check_text(stop, "a stop string");
  }
}

bool ReplyText::add(Token token, std::string& text) {
  detokenizer_.add(token, held_);
  size_t stop_at = std::string::npos;
  for (const std::string& stop : stops_) stop_at = std::min(stop_at, held_.find(stop));
  if (stop_at != std::string::npos) {
    text.append(held_, 0, stop_at);
    return true;
  }

  size_t safe = 0;
  const auto may_begin = [&](const std::string& stop) {
    return starts_with(stop, std::string_view(held_).substr(safe));
  };
  while (safe < held_.size() && std::none_of(stops_.begin(), stops_.end(), may_begin)) ++safe;
  text.append(held_, 0, safe);
  held_.erase(0, safe);
  return false;
}

void ReplyText::finish(std::string& text) {
  detokenizer_.finish(held_);
  text += held_;
  held_.clear();
}

}  // namespace wick::text
