// The optimizer fuses and reorders instructions, and keeps no record of which became which. So results are
// paired by their elements. Some that the optimizer adds, such as a mask, rightly have no equal. A result
// counts as different only if nothing that was computed from it has an equal either.
#include "cli/verify/layers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/io/numbers.h"
#include "devtools/compare.h"

namespace wick::cli {
namespace {

constexpr size_t kSamples = 256;

bool is_8_bit(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

/// How unlike two tensors of one size are, by some of their elements. It is 0 if those are within the
/// tolerance.
double distance(const TensorView& actual, const TensorView& expected, const Tolerance& tolerance,
                size_t samples) {
  const size_t count = actual.numel();
  const size_t stride = (count / samples) | 1;
  const bool is_float = category_of(actual.dtype()) == Category::Float;
  const double step = is_8_bit(actual.dtype()) ? 1 : 0;  // Integer operators may round the other way.
  double sum = 0;
  for (size_t i = 0; i < count; i += stride) {
    const double a = element_at(actual, i).real;
    const double b = element_at(expected, i).real;
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (!std::isfinite(a) || !std::isfinite(b)) {
      sum += 1;
    } else if (std::fabs(a - b) > (is_float ? tolerance.atol + tolerance.rtol * std::fabs(b) : step)) {
      sum += std::fabs(a - b) / (std::fabs(a) + std::fabs(b));
    }
  }
  return sum;
}

/// Such a tensor, like one of zeros, can be right although its operands are wrong.
bool is_uniform(const TensorView& tensor) {
  const auto* bytes = static_cast<const uint8_t*>(tensor.data());
  const size_t width = element_size(tensor.dtype());
  return tensor.numel() > 1 && std::equal(bytes + width, bytes + tensor.nbytes(), bytes);
}

/// What one level of an 8-bit tensor comes to in the floats that were made of it.
double step_between(const TensorView& levels, const TensorView& floats) {
  const auto range_of = [](const TensorView& tensor) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (size_t i = 0; i < tensor.numel(); ++i) {
      low = std::min(low, element_at(tensor, i).real);
      high = std::max(high, element_at(tensor, i).real);
    }
    return high - low;
  };
  const double steps = is_8_bit(levels.dtype()) ? range_of(levels) : 0;
  return steps > 0 ? range_of(floats) / steps : 0;
}

struct Place {
  int32_t instruction = -1;
  std::string name;
};

/// A result of the optimized method.
struct LayerResult {
  Place place;
  OwnedTensor tensor;
  std::vector<size_t> operands;  // Among the results.
  Tolerance tolerance;
  bool is_unfinished = false;  // A `cat` that later calls add to.
  bool has_equal = false;
  // The result of the exported method that is most like it, and how the two differ.
  Place nearest;
  double distance = HUGE_VAL;
  std::string difference;
};

}  // namespace

/// Keeps the optimized method's results. Those of the exported one, which are many more, are compared as they
/// come.
class LayerCheck::Watcher final : public Tracer {
 public:
  explicit Watcher(const Tolerance& tolerance) : tolerance_(tolerance) {}

  /// For the result that was last written there.
  const Tolerance& tolerance_at(const void* data) const {
    const std::optional<size_t> result = result_at(data);
    return result ? results_[*result].tolerance : tolerance_;
  }
  void start_keeping() { *this = Watcher(tolerance_); }
  void start_comparing() { is_keeping_ = false; }

  uint64_t now() override { return 0; }
  void record(const TraceEvent& /*event*/) override { operands_.clear(); }

  void record_value(const TraceEvent& event, Role role, const ValueView& value) override {
    const TensorView& tensor = value.tensor();
    if (event.instruction < 0 || tensor.data() == nullptr || tensor.numel() == 0) return;
    if (role == Role::Input) {
      const std::optional<size_t> operand = is_keeping_ ? result_at(tensor.data()) : std::nullopt;
      if (operand) operands_.push_back(*operand);
      return;
    }
    Result<OwnedTensor> copy = OwnedTensor::copy_of(tensor);
    if (!copy) {
      failure_ = copy.error();
      return;
    }
    const Place place{event.instruction, std::string(event.name)};
    if (!is_keeping_) return compare(place, copy->view());
    note_unfinished(place.name, tensor);
    places_.emplace_back(static_cast<const uint8_t*>(tensor.data()), tensor.nbytes());
    by_size_.emplace(tensor.numel(), results_.size());
    Tolerance own = tolerance_;
    // Integers that may be one step apart still are once they are floats.
    if (place.name.find("::dequantize_per_tensor") != std::string::npos && !operands_.empty())
      own.atol += step_between(results_[operands_[0]].tensor.view(), copy->view());
    results_.push_back({place, std::move(*copy), operands_, own, false, false, {}, HUGE_VAL, {}});
  }

  Status report(Diagnostic& diag) const {
    WICK_TRY(status_of(failure_, diag));
    std::vector<bool> is_cleared(results_.size());
    const LayerResult* first = nullptr;
    for (size_t i = results_.size(); i-- > 0;) {
      const LayerResult& result = results_[i];
      if (is_cleared[i] || (result.has_equal && !is_uniform(result.tensor.view()))) {
        for (const size_t operand : result.operands) is_cleared[operand] = true;
      } else if (!result.has_equal && !result.difference.empty()) {
        first = &result;
      }
    }
    if (first == nullptr) return Status::Ok;
    const std::string message = format("the first layer that differs is instruction {} ({}).\n",
                                       first->place.instruction, first->place.name) +
                                format("Beside instruction {} ({}) of the export, it ",
                                       first->nearest.instruction, first->nearest.name);
    return status_of(Result<void>(Error(Status::Mismatch, message + first->difference)), diag);
  }

 private:
  // The latest result that lies there is the one that was read, as the arena's places are used again.
  std::optional<size_t> result_at(const void* data) const {
    const std::less<const void*> is_before;
    for (size_t i = places_.size(); i-- > 0;) {
      if (!is_before(data, places_[i].data()) && is_before(data, places_[i].data() + places_[i].size()))
        return i;
    }
    return std::nullopt;
  }

  void note_unfinished(const std::string& name, const TensorView& result) {
    const auto makes_part = [](const std::string& op) { return op.find(".part_out") != std::string::npos; };
    if (!makes_part(name) && name != "wick::join.out") return;
    for (const size_t operand : operands_) {
      if (makes_part(results_[operand].place.name) && places_[operand].data() == result.data())
        results_[operand].is_unfinished = true;
    }
  }

  void compare(const Place& place, const TensorView& exported) {
    const auto [begin, end] = by_size_.equal_range(exported.numel());
    for (auto entry = begin; entry != end; ++entry) {
      LayerResult& result = results_[entry->second];
      const TensorView actual = result.tensor.view();
      if (result.has_equal || result.is_unfinished || actual.dtype() != exported.dtype()) continue;
      const TensorView expected(actual.dtype(), exported.data(), actual.shape());
      const double apart = distance(actual, expected, result.tolerance, kSamples);
      // Of equals, the last is the one that a fused layer stands for.
      if (apart > result.distance) continue;
      const Result<void> compared =
          attempt([&](Diagnostic& diag) { return compare_values(actual, expected, result.tolerance, diag); });
      result.has_equal =
          compared || (is_8_bit(actual.dtype()) && distance(actual, expected, tolerance_, SIZE_MAX) == 0);
      result.nearest = place;
      result.distance = apart;
      result.difference = compared.error().message();
    }
  }

  Tolerance tolerance_;
  bool is_keeping_ = true;
  std::vector<LayerResult> results_;
  std::vector<Bytes> places_;  // Where each result was written.
  std::multimap<size_t, size_t> by_size_;
  std::vector<size_t> operands_;  // Of the call that is being reported.
  Result<void> failure_;
};

LayerCheck::LayerCheck(std::unique_ptr<Watcher> watcher, Module optimized, Module exported)
    : watcher_(std::move(watcher)), optimized_(std::move(optimized)), exported_(std::move(exported)) {}
LayerCheck::LayerCheck(LayerCheck&& other) noexcept = default;
LayerCheck::~LayerCheck() = default;

Result<LayerCheck> LayerCheck::load(Bytes program, ModuleOptions options, const Tolerance& tolerance) {
  auto watcher = std::make_unique<Watcher>(tolerance);
  options.tracer = watcher.get();
  options.optimize = true;
  Result<Module> optimized = Module::from_buffer(program, options);
  if (!optimized) return optimized.error();
  options.optimize = false;
  Result<Module> exported = Module::from_buffer(program, options);
  if (!exported) return exported.error();
  return LayerCheck(std::move(watcher), std::move(*optimized), std::move(*exported));
}

Status LayerCheck::run(std::string_view method, Span<const ValueView> inputs, Diagnostic& diag) {
  const Result<std::string> reason = optimized_.not_optimized_because(method);
  WICK_TRY(status_of(reason, diag));
  if (!reason->empty()) {
    const std::string message = "the method is not optimized, so there are no layers to compare: " + *reason;
    return status_of(Result<void>(Error(Status::Unsupported, message)), diag);
  }
  watcher_->start_keeping();
  const Result<Module::Outputs> actual = optimized_.run(method, inputs);
  WICK_TRY(status_of(actual, diag));
  watcher_->start_comparing();
  const Result<Module::Outputs> expected = exported_.run(method, inputs);
  WICK_TRY_AT(diag, status_of(expected, diag), "only the optimized method runs. As it was exported, ");
  WICK_TRY(watcher_->report(diag));
  for (size_t i = 0; i < actual->size(); ++i) {
    const TensorView& tensor = (*actual)[i].tensor();
    const TensorView& other = (*expected)[i].tensor();
    const bool are_8_bit = is_8_bit(tensor.dtype()) && tensor.shape() == other.shape();
    if (are_8_bit && distance(tensor, other, {}, SIZE_MAX) == 0) continue;
    WICK_TRY_AT(diag,
                compare_values((*actual)[i], (*expected)[i], watcher_->tolerance_at(tensor.data()), diag),
                "beside that of the export, output {} ", i);
  }
  return Status::Ok;
}

}  // namespace wick::cli
