#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <wick/limits.h>

#include "api/reserved_memory.h"
#include "runtime/pack.h"

namespace wick {

/// By the function that packs, and then by its recipe.
template <class T>
using ByRecipe = std::map<decltype(PackRequest::fill), std::map<std::string, T, std::less<>>>;

/// What the operators of a model have packed, for all its methods and sessions. No entry moves or goes.
class ModelPacks {
 public:
  /// `on_packed` is told of weights that have been packed, whose pages may then be given up.
  explicit ModelPacks(std::function<void(Bytes)> on_packed) : on_packed_(std::move(on_packed)) {}

 private:
  friend class MethodPacks;

  struct Entry {
    Span<uint8_t> bytes;
    bool is_filled = false;
  };

  // Entries lie in the order of their first use, so fetching ahead at the end of one brings in the next.
  Status allocate(uint64_t bytes, Entry& entry, Diagnostic& diag);

  std::function<void(Bytes)> on_packed_;
  std::mutex mutex_;
  ByRecipe<Entry> entries_;
  std::vector<ReservedMemory> blocks_;
  Span<uint8_t> unused_;  // Of the last block.
  uint64_t reserved_bytes_ = 0;
};

/// One method's way to them. It takes their lock only for what it has not asked for before.
class MethodPacks final : public PackStore {
 public:
  MethodPacks(ModelPacks& shared, const Limits& limits) : shared_(shared), limits_(limits) {}

  Status find(const PackRequest& request, const uint8_t*& packed, Diagnostic& diag) override;

  /// Until this is called, requests only get their places. It is then known which huge pages will be filled
  /// whole.
  void finish_load();

 private:
  struct Job {
    PackRequest request;
    ModelPacks::Entry* entry;
  };

  void fill_waiting();

  ModelPacks& shared_;
  const Limits& limits_;
  ByRecipe<const uint8_t*> known_;
  std::vector<Job> waiting_;
  uint64_t bytes_ = 0;
  bool is_loaded_ = false;
};

}  // namespace wick
