// Watches the heap of a program that links wick_test_allocations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace wick::test {

struct Allocations {
  size_t count = 0;  ///< Calls of new, of malloc and its kin, and of mmap.
  size_t bytes = 0;  ///< From the heap. Mappings are left out, as they may never be touched.
  size_t held = 0;   ///< Blocks from new, and mappings, that have not been given back.
};

/// All that has been asked for so far, on any thread.
Allocations allocations();

/// Makes one `new` or mmap fail, after `successes` more have not. A negative number calls that off.
/// Returns whether the failure that was last ordered is still to come.
bool fail_new_after(int64_t successes);

/// Appends a hash of the call stack of each `new` and mmap, as far as `hashes` has capacity. Null ends that.
void record_stacks(std::vector<uint64_t>* hashes);

/// Refuses blocks of more than `bytes` that are aligned for vectors, as XNNPACK's are. SIZE_MAX ends that.
void limit_aligned_blocks(size_t bytes);

}  // namespace wick::test
