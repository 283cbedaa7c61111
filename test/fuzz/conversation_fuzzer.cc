// Reads any bytes as a saved conversation. What is accepted must be written as it was read.
#include <algorithm>

#include "test/fuzz/support/text_seeds.h"
#include "text/chat/history.h"

using namespace wick;  // NOLINT(google-build-using-namespace)

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using text::Role;
  const text::History history{{{Role::System, "a"}, {Role::User, "\u874b"}, {Role::Assistant, ""}}, 2};
  const std::vector<uint8_t> saved =
      write_saved(history, std::vector<text::Token>{1, 2}, fuzz::as_bytes("state"));
  fuzz::offer_seed(std::string(saved.begin(), saved.end()));
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Result<text::SavedConversation> saved = text::catching([&] {
    return text::read_saved({data, size});
  });
  if (!fuzz::succeeded(saved)) return 0;
  const std::vector<uint8_t> again = write_saved(saved->history, saved->cached, saved->session);
  fuzz::require(std::equal(again.begin(), again.end(), data, data + size), "it is written as it was read");
  return 0;
}
