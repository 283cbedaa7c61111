#include "test/fuzz/support/sandbox.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>

#include <wick/operators.h>
#include <wick/xnnpack.h>

#include "kernels/simd/fast_loops.h"
#include "runtime/context.h"
#include "runtime/message.h"
#include "test/fuzz/support/finding.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::fuzz {
namespace {

constexpr std::align_val_t kCacheLine{64};

// Small floats of both signs; else zeros and ones, which pass for indices and for bools.
void fill(DType dtype, Span<uint8_t> bytes) {
  constexpr float kFloats[] = {0.5F, -0.25F, 1, 0, -0.75F, 0.125F, 0.875F};
  const size_t width = element_size(dtype);
  for (size_t i = 0; i < bytes.size() / width; ++i) {
    if (dtype == DType::Float32) {
      std::memcpy(&bytes[i * width], &kFloats[i % std::size(kFloats)], sizeof(float));
    } else {
      bytes[i * width] = i % 3 == 0 ? 1 : 0;
    }
  }
}

bool is_small(MethodInfo info) {
  uint64_t total = 0;
  const auto add = [&](uint64_t bytes) { total += std::min(bytes, kMaxBytes + 1); };
  for (size_t i = 0; i < info.arena_count(); ++i) add(info.arena_bytes(i));
  for (size_t i = 0; i < info.input_count(); ++i) add(info.input(i).declared.tensor().nbytes());
  for (size_t i = 0; i < info.output_count(); ++i) add(info.output(i).declared.tensor().nbytes());
  return total <= kMaxBytes;
}

}  // namespace

Span<const DataFile> fixture_data_files() {
  static const test::Buffer contents[] = {
      test::read_file(test::fixture_path("external_weights_portable.ptd")),
      test::read_file(test::fixture_path("external_weights_xnnpack.ptd"))};
  static const std::vector<DataFile> files = [] {
    std::vector<DataFile> loaded;
    Diagnostic ignored;
    for (const test::Buffer& file : contents)
      require(loaded.emplace_back().load(file, ignored) == Status::Ok, "the fixtures load");
    return loaded;
  }();
  return files;
}

void require_readable(const ValueView& value) {
  const TensorView& tensor = value.tensor();
  const std::string_view text = value.as_string();
  const bool is_there =
      (tensor.data() != nullptr || tensor.nbytes() == 0) &&
      __asan_region_is_poisoned(const_cast<void*>(tensor.data()), tensor.nbytes()) == nullptr &&
      __asan_region_is_poisoned(const_cast<char*>(text.data()), text.size()) == nullptr;
  require(is_there, "a value lies in memory that is its own");
}

Span<uint8_t> Blocks::zeros(size_t bytes) { return blocks_.emplace_back(bytes); }

void* Blocks::allocate(size_t bytes, size_t /*alignment*/) {
  if (bytes > 8 * kMaxBytes) return nullptr;
  const Span<uint8_t> block = zeros(std::max<size_t>(bytes, 1));
  return std::memset(block.data(), 0xa5, block.size());  // A table must not count on zeros.
}

Span<uint8_t> Blocks::reserve(size_t bytes) {
  if (bytes > scratch_.size()) scratch_ = std::vector<uint8_t>(bytes);
  return scratch_;
}

void Packs::Free::operator()(uint8_t* bytes) const { operator delete(bytes, kCacheLine); }

Status Packs::find(const PackRequest& request, const uint8_t*& packed, Diagnostic& diag) {
  auto& block = blocks_[request.fill][std::string(request.recipe.begin(), request.recipe.end())];
  if (block == nullptr) {
    WICK_CHECK(diag, request.bytes <= small_limits().delegate_bytes - bytes_, LimitExceeded,
               "the weights are too large to fuzz");
    bytes_ += request.bytes;
    block.reset(static_cast<uint8_t*>(operator new(request.bytes, kCacheLine)));
    std::memset(block.get(), 0, request.bytes);
    request.fill(Context(diag, nullptr, nullptr, fast_loops()), request.recipe, block.get());
  }
  packed = block.get();
  return Status::Ok;
}

std::vector<ValueView> inputs_for(MethodInfo method, Blocks& blocks, Dice* dice) {
  std::vector<ValueView> inputs;
  const int dim = dice != nullptr ? dice->one_of({0, 0, 1, 1, 2, 3}) : kMaxRank;
  const int size = dice != nullptr ? dice->between(0, 3) : 0;
  for (size_t i = 0; i < method.input_count(); ++i) {
    const ValueInfo info = method.input(i);
    if (inputs.emplace_back(info.declared).kind() != Kind::Tensor) continue;
    const DType dtype = info.declared.tensor().dtype();
    Shape shape = info.declared.tensor().shape();
    if (info.dynamic && dim < shape.rank()) shape[dim] = std::min<int64_t>(shape[dim], size);
    const Span<uint8_t> bytes = blocks.zeros(static_cast<size_t>(shape.numel()) * element_size(dtype));
    fill(dtype, bytes);
    inputs.back() = TensorView(dtype, bytes.data(), shape);
  }
  return inputs;
}

Status Sandbox::load(const Program& program, MethodInfo info, Span<const DataFile> data_files) {
  // Of methods with one name, only the first can be loaded.
  WICK_TRY(program.find_method(info.name(), info, diag_));
  is_small_ = is_small(info);
  for (size_t i = 0; i < info.arena_count(); ++i) {
    if (!is_small_) WICK_TRY(large_arenas_.emplace_back().reserve(info.arena_bytes(i), diag_));
    arenas_.push_back(is_small_ ? blocks_.zeros(info.arena_bytes(i)) : large_arenas_.back().bytes());
  }
  static const Backend* const backends[] = {&xnnpack_backend()};
  MethodConfig config;
  config.operators = all_operators();
  config.backends = backends;
  config.data_files = data_files;
  config.tables = &blocks_;
  config.arenas = arenas_;
  config.arenas_are_zeroed = true;
  config.scratch = &blocks_;
  config.packs = &packs_;
  config.fast_loops = fast_loops();
  config.limits = small_limits();
  return explained(method_.load(program, info.name(), config, diag_), diag_);
}

Status Sandbox::run(Dice* dice) {
  WICK_CHECK(diag_, is_small_, LimitExceeded, "the method is too large to fuzz");
  diag_.clear();
  const Status status = explained(set_inputs_and_execute(dice), diag_);
  for (size_t i = 0; i < method_.info().output_count(); ++i) require_readable(method_.output(i));
  return status;
}

Status Sandbox::set_inputs_and_execute(Dice* dice) {
  const MethodInfo info = method_.info();
  for (size_t i = 0; i < info.output_count(); ++i) {
    const ValueInfo output = info.output(i);
    if (output.unplanned)
      WICK_TRY(method_.set_output_buffer(i, blocks_.zeros(output.declared.tensor().nbytes()), diag_));
  }
  const std::vector<ValueView> inputs = inputs_for(info, blocks_, dice);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_read_in_place = dice != nullptr && dice->one_in(2);
    if (info.input(i).unplanned)
      WICK_TRY(method_.set_input_buffer(i, blocks_.zeros(is_read_in_place ? 0 : inputs[i].tensor().nbytes()),
                                        diag_));
    WICK_TRY(method_.set_input(i, inputs[i], diag_));
  }
  return method_.execute(diag_);
}

}  // namespace wick::fuzz
