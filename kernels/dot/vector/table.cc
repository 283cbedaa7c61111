#include "kernels/dot/vector/table.h"

#include <algorithm>
#include <iterator>

#include <cpuinfo.h>
#include <hwy/targets.h>

#include "kernels/dot/vector/rows.h"

namespace wick::dot {
namespace {

// For each type of weights, the first row that the CPU can run is taken.
constexpr const Kernel* kTable[] = {
#if HWY_TARGETS & HWY_AVX3
    &simd::N_AVX3::kFloat32,
    &simd::N_AVX3::kFloat16,
    &simd::N_AVX3::kBFloat16,
    &simd::N_AVX3::kInt8Vnni,
    &simd::N_AVX3::kInt4Vnni,
    &simd::N_AVX3::kInt8,
    &simd::N_AVX3::kInt4,
#endif
#if HWY_TARGETS & HWY_AVX2
    &simd::N_AVX2::kFloat32,
    &simd::N_AVX2::kFloat16,
    &simd::N_AVX2::kBFloat16,
    &simd::N_AVX2::kInt8Vnni,
    &simd::N_AVX2::kInt4Vnni,
    &simd::N_AVX2::kInt8,
    &simd::N_AVX2::kInt4,
#endif
#if HWY_TARGETS & HWY_NEON_WITHOUT_AES
    &simd::N_NEON_WITHOUT_AES::kFloat32,
    &simd::N_NEON_WITHOUT_AES::kFloat16,
    &simd::N_NEON_WITHOUT_AES::kBFloat16,
#if HWY_ARCH_ARM_A64
    &simd::N_NEON_WITHOUT_AES::kInt8I8mm,
    &simd::N_NEON_WITHOUT_AES::kInt4I8mm,
    &simd::N_NEON_WITHOUT_AES::kInt8DotProduct,
    &simd::N_NEON_WITHOUT_AES::kInt4DotProduct,
    &simd::N_NEON_WITHOUT_AES::kInt8,
    &simd::N_NEON_WITHOUT_AES::kInt4,
#endif
#endif
    &portable::kFloat32};

bool runs_here(const Kernel* kernel) {
  const auto has = [](int64_t target) { return (hwy::SupportedTargets() & target) != 0; };
  const bool is_known = cpuinfo_initialize();
  switch (kernel->needs) {
    case Isa::Any: return true;
    case Isa::Avx2: return has(HWY_AVX2);
    case Isa::AvxVnni: return has(HWY_AVX2) && is_known && cpuinfo_has_x86_avxvnni();
    case Isa::Avx512: return has(HWY_AVX3);
    case Isa::Avx512Vnni: return has(HWY_AVX3) && is_known && cpuinfo_has_x86_avx512vnni();
    case Isa::Neon: return has(HWY_NEON_WITHOUT_AES);
    case Isa::DotProduct: return is_known && cpuinfo_has_arm_neon_dot();
    case Isa::I8mm: return is_known && cpuinfo_has_arm_neon_dot() && cpuinfo_has_arm_i8mm();
  }
  return false;
}

}  // namespace

Span<const Kernel* const> runnable_kernels() {
  static const Kernel* rows[std::size(kTable)];
  static const Kernel* const* const end = std::copy_if(std::begin(kTable), std::end(kTable), rows, runs_here);
  return {rows, static_cast<size_t>(end - rows)};
}

}  // namespace wick::dot
