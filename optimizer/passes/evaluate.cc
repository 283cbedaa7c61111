#include "optimizer/passes/evaluate.h"

#include <cstring>

#include "kernels/simd/fast_loops.h"
#include "optimizer/ir/node_call.h"
#include "optimizer/workshop.h"

namespace wick::opt {

bool Evaluator::run(const Graph& graph, const Node& node, const std::vector<Data>& results) {
  NodeCall call(graph, node);
  const auto attach = [&](VarId id, const Data& bytes, bool read_only) {
    call.slot(id).as_tensor().set_storage(
        {Workshop::writable(bytes), bytes.blob.bytes.size(), read_only, bytes.blob.padded});
  };
  for_each_read(node, [&](VarId id) { attach(id, graph.vars[id].data, true); });
  auto result = results.begin();
  for_each_write(node, [&](VarId id) {
    std::memset(Workshop::writable(*result), 0, result->blob.bytes.size());  // empty() writes nothing.
    attach(id, *result++, false);
  });
  Diagnostic ignored;
  Context ctx(ignored, this, nullptr, fast_loops());
  return call.call().run(ctx, limits_) == Status::Ok;
}

Span<uint8_t> Evaluator::reserve(size_t bytes) {
  if (bytes > scratch_bytes_) {
    scratch_.reset(static_cast<uint8_t*>(std::malloc(bytes)));
    scratch_bytes_ = scratch_ != nullptr ? bytes : 0;
  }
  return {scratch_.get(), scratch_bytes_};
}

}  // namespace wick::opt
