#include "api/model/pack_store.h"

#include <algorithm>
#include <utility>

#include "kernels/core/blocks.h"
#include "kernels/simd/fast_loops.h"
#include "runtime/huge_pages.h"
#include "runtime/limit_checks.h"

namespace wick {

Status ModelPacks::allocate(uint64_t bytes, Entry& entry, Diagnostic& diag) {
  constexpr uint64_t kSmallestBlock = 16 << 20;
  constexpr uint64_t kLargestBlock = 256 << 20;
  if (bytes > unused_.size()) {
    ReservedMemory block;
    const uint64_t usual = std::clamp(2 * reserved_bytes_, kSmallestBlock, kLargestBlock);
    WICK_TRY_AT(diag, block.reserve(std::max(bytes, usual), diag), "a block of packed weights ");
    unused_ = blocks_.emplace_back(std::move(block)).bytes();
    reserved_bytes_ += unused_.size();
  }
  entry.bytes = unused_.subspan(0, round_up(static_cast<size_t>(bytes), kCacheLine));
  unused_ = unused_.subspan(entry.bytes.size(), unused_.size() - entry.bytes.size());
  return Status::Ok;
}

Status MethodPacks::find(const PackRequest& request, const uint8_t*& packed, Diagnostic& diag) {
  const std::string_view recipe(reinterpret_cast<const char*>(request.recipe.data()), request.recipe.size());
  auto& known = known_[request.fill];
  if (const auto found = known.find(recipe); found != known.end()) {
    packed = found->second;
    return Status::Ok;
  }
  const uint64_t total = bytes_ + std::min(request.bytes, UINT64_MAX - bytes_);
  WICK_CHECK_LIMIT(diag, limits_, optimizer_bytes, total, "the packed weights take at least {} bytes");
  {
    const std::scoped_lock lock(shared_.mutex_);
    auto& [kept, entry] = *shared_.entries_[request.fill].try_emplace(std::string(recipe)).first;
    if (entry.bytes.empty()) WICK_TRY(shared_.allocate(request.bytes, entry, diag));
    Job& job = waiting_.emplace_back(Job{request, &entry});
    job.request.recipe = {reinterpret_cast<const uint8_t*>(kept.data()), kept.size()};
    packed = entry.bytes.data();
  }
  if (is_loaded_) fill_waiting();
  known.emplace(recipe, packed);
  bytes_ = total;
  return Status::Ok;
}

void MethodPacks::finish_load() {
  is_loaded_ = true;
  fill_waiting();
}

void MethodPacks::fill_waiting() {
  const std::scoped_lock lock(shared_.mutex_);
  std::vector<Job> jobs = std::exchange(waiting_, {});
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), [](const Job& job) { return job.entry->is_filled; }),
             jobs.end());
  Span<uint8_t> run;
  for (const Job& job : jobs) {
    const Span<uint8_t> bytes = job.entry->bytes;
    if (bytes.data() != run.end()) ask_for_huge_pages(run.data(), run.size());
    run = bytes.data() == run.end() ? Span<uint8_t>(run.data(), run.size() + bytes.size()) : bytes;
  }
  ask_for_huge_pages(run.data(), run.size());

  // While weights are packed they take their room twice, so the large ones go first.
  const auto mebibytes = [](const Job& job) { return job.request.bytes >> 20; };
  std::stable_sort(jobs.begin(), jobs.end(),
                   [&](const Job& a, const Job& b) { return mebibytes(a) > mebibytes(b); });
  std::map<const uint8_t*, const Job*> last_reader;
  for (const Job& job : jobs) last_reader[job.request.source.data()] = &job;

  Diagnostic unused;
  const Context ctx(unused, nullptr, nullptr, fast_loops());
  for (const Job& job : jobs) {
    job.request.fill(ctx, job.request.recipe, job.entry->bytes.data());
    job.entry->is_filled = true;
    if (last_reader[job.request.source.data()] == &job) shared_.on_packed_(job.request.source);
  }
}

}  // namespace wick
