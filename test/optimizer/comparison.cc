#include "test/optimizer/comparison.h"

#include <cmath>

#include "optimizer/ir/joins.h"

namespace wick::test {
namespace {

// Denormals may be read as 0, and are then multiplied by a large value.
constexpr double kFloor = 1e-25;

class CallLog final : public Tracer {
 public:
  uint64_t now() override { return 0; }
  void record(const TraceEvent& event) override {
    if (event.type == TraceEvent::Type::Delegate) note("delegate");
    if (event.type == TraceEvent::Type::Kernel) note(event.name);
  }
  // A static view has no instruction.
  void note(std::string_view name) {
    if (name.rfind("executorch_prim::", 0) != 0) calls.append(name).append(" ");
  }

  std::string calls;
};

std::string calls_of(const opt::Graph& graph) {
  CallLog log;
  for (const opt::Node& node : graph.nodes) log.note(node.name());
  return log.calls;
}

}  // namespace

Runs::Runs(const std::vector<InputShapes>& shapes) : Runs() {
  for (const InputShapes& each : shapes) {
    for (const Contents contents : {Contents::Plain, Contents::Zeros, Contents::Large, Contents::NaNs})
      add(each, contents);
  }
}

void Runs::clear_box(const Shape& shape, std::vector<float>& elements) {
  std::vector<bool> is_outside(elements.size());
  size_t stride = 1;
  for (int dim = shape.rank() - 1; dim >= 2; --dim) {
    const auto size = static_cast<size_t>(shape[dim]);
    const size_t first = random_() % (size / 2 + 1);
    const size_t end = first + size / 2 + random_() % 3;
    for (size_t i = 0; i < elements.size(); ++i) {
      if (i / stride % size < first || i / stride % size >= end) is_outside[i] = true;
    }
    stride *= size;
  }
  for (size_t i = 0; i < elements.size(); ++i) {
    if (shape.rank() > 2 ? !is_outside[i] : i < elements.size() / 2) elements[i] = 0;
  }
}

void Runs::add(const InputShapes& shapes, Contents contents) {
  Inputs& inputs = inputs_.emplace_back();
  for (const Shape& shape : shapes) {
    std::vector<float>& elements =
        elements_.emplace_back(random_floats(random_, static_cast<size_t>(shape.numel()), -1, 1));
    inputs.emplace_back(TensorView(elements.data(), shape));
    if (elements.empty() || contents == Contents::Plain) continue;
    if (contents == Contents::Whole) {
      const float most = random_() % 2 == 0 ? 1 : 9;
      for (float& element : elements) element = std::round(std::abs(element) * most);
    }
    if (contents == Contents::Zeros || contents == Contents::Whole) clear_box(shape, elements);
    for (size_t count = 1 + random_() % 3; count > 0; --count) {
      float& element = elements[random_() % elements.size()];
      // No two are alike. What is left when they cancel would depend on the order of a sum.
      const float huge = 1e30F * std::exp(1 - static_cast<float>(count));
      const float size = contents == Contents::Large  ? std::pow(10.0F, static_cast<float>(3 + random_() % 5))
                         : contents == Contents::Huge ? huge
                         : contents == Contents::Infinities ? INFINITY
                         : contents == Contents::NaNs       ? NAN
                                                            : 0;
      element = std::copysign(size, element);
    }
  }
}

testing::AssertionResult runs_as(const Optimized& optimized, const File& subject, const Runs& runs,
                                 size_t threads) {
  if (!optimized.message.empty())
    return testing::AssertionFailure() << "not optimized: " << optimized.message;
  CallLog log;
  ModuleOptions options;
  options.threads = threads;
  options.tracer = &log;
  Result<Module> module = Module::from_buffer(subject, options);
  if (!module) return testing::AssertionFailure() << module.error().message();
  const auto envelopes = envelopes_of(optimized.source.bytes, "forward", runs.inputs());
  const std::string calls = calls_of(optimized.graph());
  for (size_t run = 0; run < envelopes.size(); ++run) {
    if (envelopes[run].empty()) return testing::AssertionFailure() << "run " << run << " fails as it is";
    log.calls.clear();
    const Result<Module::Outputs> got = module->forward(runs.inputs()[run]);
    if (!got) return testing::AssertionFailure() << "run " << run << " fails: " << got.error().message();
    // Which bands run depends on the sizes.
    if (log.calls != calls && !opt::has_dynamic_bands(optimized.graph()))
      return testing::AssertionFailure() << "it ran " << log.calls << "and not " << calls;
    for (size_t i = 0; i < got->size(); ++i) {
      const std::string miss = envelopes[run][i].miss((*got)[i].tensor(), kFloor);
      if (!miss.empty())
        return testing::AssertionFailure() << miss << " in output " << i << " of run " << run;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult fuses_into(const std::string& outline, const File& exported, const Runs& runs) {
  const Optimized optimized(exported, fused());
  if (optimized.outline() != outline)
    return testing::AssertionFailure()
           << "it became \"" << optimized.outline() << "\", not \"" << outline << '"';
  return runs_as(optimized, optimized.file(), runs) << " in " << outline;
}

}  // namespace wick::test
