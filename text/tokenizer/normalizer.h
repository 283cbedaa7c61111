#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/support/marked.h"

namespace wick::text {

/// One step of changing a text before it is split into words.
struct Normalizer {
  enum class Type : uint8_t { Nfc, Nfd, Nfkc, Nfkd, Prepend, Replace };

  Type type = Type::Nfc;
  std::string content;  ///< What Prepend and Replace put in.
  std::string pattern;  ///< What Replace takes out. It is not empty.
};

Marked normalized(const std::vector<Normalizer>& steps, Marked text);

}  // namespace wick::text
