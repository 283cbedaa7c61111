#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <wick/method.h>

#include "api/reserved_memory.h"
#include "runtime/pack.h"
#include "test/fuzz/support/dice.h"

namespace wick::fuzz {

/// Small enough for any operator to be quick.
inline constexpr uint64_t kMaxBytes = 128 << 10;

/// The arenas are left to the Sandbox, which loads a large method but does not run it.
constexpr Limits small_limits() {
  Limits limits;
  limits.scratch_bytes = 8 * kMaxBytes;
  limits.delegate_bytes = 64 * kMaxBytes;
  limits.optimizer_bytes = 8 * kMaxBytes;
  limits.run_instructions = 200;
  return limits;
}

/// The .ptd files among the fixtures.
Span<const DataFile> fixture_data_files();

/// Asks AddressSanitizer whether all of a value can be read.
void require_readable(const ValueView& value);

/// Heap blocks of exactly the sizes asked for, so that AddressSanitizer guards each one.
class Blocks final : public Allocator, public Scratch {
 public:
  Span<uint8_t> zeros(size_t bytes);
  void* allocate(size_t bytes, size_t alignment) override;
  Span<uint8_t> reserve(size_t bytes) override;

 private:
  std::list<std::vector<uint8_t>> blocks_;
  std::vector<uint8_t> scratch_;
};

/// The same for packed weights.
class Packs final : public PackStore {
 public:
  Status find(const PackRequest& request, const uint8_t*& packed, Diagnostic& diag) override;

 private:
  struct Free {
    void operator()(uint8_t* bytes) const;
  };
  std::map<decltype(PackRequest::fill), std::map<std::string, std::unique_ptr<uint8_t, Free>>> blocks_;
  uint64_t bytes_ = 0;
};

/// Inputs that a method takes. With `dice`, dynamic ones may be below their bounds.
std::vector<ValueView> inputs_for(MethodInfo method, Blocks& blocks, Dice* dice = nullptr);

/// One method, on one thread and within the limits above. A failure without a message is a finding.
class Sandbox {
 public:
  /// A method that is too large to run is loaded all the same.
  Status load(const Program& program, MethodInfo info,
              Span<const DataFile> data_files = fixture_data_files());
  /// On what inputs_for() gives. LimitExceeded if the method is too large.
  Status run(Dice* dice = nullptr);

  Method& method() { return method_; }
  const char* message() const { return message_; }

 private:
  Status set_inputs_and_execute(Dice* dice);

  char message_[512];
  Diagnostic diag_{message_};
  Blocks blocks_;
  Packs packs_;
  std::list<ReservedMemory> large_arenas_;
  std::vector<Span<uint8_t>> arenas_;
  bool is_small_ = false;
  Method method_;  // Last, as it borrows the rest.
};

}  // namespace wick::fuzz
