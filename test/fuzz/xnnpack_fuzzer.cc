// Loads any bytes as an XNNPACK payload, and runs it at its declared shapes and at others. The sanitizers
// cannot see into XNNPACK's workspace, so a result must also be that of a delegate with no earlier runs.
// With WICK_DESCRIBE set, it prints the graph and the shapes of each call.
#include <algorithm>
#include <cstdlib>
#include <string_view>

#include <wick/xnnpack.h>

#include "test/fuzz/support/finding.h"
#include "test/fuzz/xnnpack/call.h"
#include "test/fuzz/xnnpack/mutator.h"
#include "test/fuzz/xnnpack/seeds.h"

namespace wick::xnn::fuzz {
namespace {

using wick::fuzz::require;

// One size changes, in one input or wherever an input has it.
void change_inputs(const Graph& graph, std::vector<Shape>& shapes, Dice& dice) {
  std::vector<int64_t*> sizes;
  for (Id id = 0; id < shapes.size(); ++id) {
    for (int dim = 0; graph.values[id].role == Role::Input && dim < shapes[id].rank(); ++dim)
      sizes.push_back(&shapes[id][dim]);
  }
  if (sizes.empty()) return;
  int64_t* chosen = sizes[dice.below(sizes.size())];
  const int64_t from = *chosen;
  const int64_t to = std::min<int64_t>(dice.pick<int64_t>({1, from / 2, from + 1, dice.number()}), INT32_MAX);
  const bool everywhere = dice.one_in(2);
  for (int64_t* size : sizes) {
    if (size == chosen || (everywhere && *size == from)) *size = to;
  }
}

void exercise(Bytes payload, BackendSession& session, const MethodConfig& config) {
  NamedData weights = named_weights();
  const auto load = [&] {
    char text[512] = {};
    Diagnostic diag(text);
    Delegate* delegate = nullptr;
    const Status status = session.load({{payload}, weights, config}, delegate, diag);
    require_clear(status, diag);
    return status == Status::Ok ? delegate : nullptr;
  };
  Delegate* used = load();
  if (used == nullptr) return;
  Graph graph;
  require(read_checked(payload, graph), "what loads passes the checks");

  const std::string_view bytes(reinterpret_cast<const char*>(payload.data()), payload.size());
  Dice dice(static_cast<uint32_t>(std::hash<std::string_view>()(bytes)));
  std::vector<Shape> shapes = declared_shapes(graph);
  Call declared(graph, shapes, dice);
  const std::vector<uint8_t> first = declared.make(*used);
  const auto require_same = [](const std::vector<uint8_t>& a, const std::vector<uint8_t>& b) {
    require(a.empty() || b.empty() || a == b, "a result does not depend on earlier runs");
  };
  for (int round = 0; round < 2; ++round) {
    std::vector<Shape> changed = shapes;
    change_inputs(graph, changed, dice);
    Call call(graph, changed, dice);
    const std::vector<uint8_t> result = call.make(*used);
    if (result.empty()) continue;
    shapes = changed;
    if (Delegate* fresh = dice.one_in(2) ? load() : nullptr) require_same(result, call.make(*fresh));
  }
  require_same(first, declared.make(*used));
}

}  // namespace
}  // namespace wick::xnn::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* folder = std::getenv("WICK_WRITE_SEEDS");
  if (folder == nullptr) return 0;
  wick::xnn::fuzz::write_seeds(folder);
  std::exit(0);
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  using namespace wick::xnn;
  fuzz::Dice dice(seed);
  Graph graph;
  if (dice.one_in(6) || !fuzz::read_checked({data, size}, graph))
    return LLVMFuzzerMutate(data, size, max_size);
  const std::vector<uint8_t> payload = write_payload(fuzz::mutated(graph, dice));
  if (payload.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::copy(payload.begin(), payload.end(), data);
  return payload.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wick;
  MethodConfig config;
  config.limits.delegate_bytes = xnn::fuzz::kDelegateBytes;
  Diagnostic diag;
  BackendSession* session = nullptr;
  fuzz::require(xnnpack_backend().open(nullptr, session, diag) == Status::Ok, "the backend opens");
  xnn::fuzz::exercise({data, size}, *session, config);
  session->close();
  return 0;
}
// NOLINTEND(readability-identifier-naming)
