#include "optimizer/lower/micro/step_list.h"

#include <algorithm>
#include <numeric>

#include "runtime/dim_order.h"

namespace wick::opt {

std::vector<int32_t> strides_of(const std::vector<int32_t>& sizes, const DimOrder& order) {
  std::vector<int32_t> strides(sizes.size());
  int32_t stride = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); stride *= sizes[*dim++]) strides[*dim] = stride;
  return strides;
}

micro::Copy copy_of(const std::vector<int32_t>& sizes, const std::vector<int32_t>& from,
                    const std::vector<int32_t>& to) {
  std::vector<size_t> dims(sizes.size());
  std::iota(dims.begin(), dims.end(), 0);
  const auto weight = [&](size_t dim) { return sizes[dim] == 1 ? INT32_MAX : to[dim]; };
  std::stable_sort(dims.begin(), dims.end(), [&](size_t a, size_t b) { return weight(a) > weight(b); });
  micro::Copy copy{0, 0, {1, 1, 1, 1}, {}, {}};
  for (size_t i = 0, at = 4 - dims.size(); i < dims.size(); ++i, ++at) {
    copy.sizes[at] = sizes[dims[i]];
    copy.in_strides[at] = from[dims[i]];
    copy.out_strides[at] = to[dims[i]];
  }
  return copy;
}

BufferId StepList::add_buffer(int64_t bytes, std::vector<OverlapBuffer::Operand> may_overwrite) {
  buffers_.push_back({bytes, {}, std::move(may_overwrite)});
  return buffers_.size() - 1;
}

BufferId StepList::add_result(VarId id, DimOrder order, std::vector<OverlapBuffer::Operand> may_overwrite) {
  const BufferId buffer =
      add_buffer(static_cast<int64_t>(graph_.type(id).nbytes()), std::move(may_overwrite));
  placed_[id] = {buffer, std::move(order)};
  return buffer;
}

void StepList::rename(VarId from, VarId to) {
  if (waiting_.count(from) == 0) return alias(to, placed_.at(from));
  waiting_[to] = waiting_.at(from);
  waiting_.erase(from);
}

// Its dimensions stay as they are, as the caller's strides go by those.
void StepList::store_input(VarId id, const DimOrder& order) {
  const auto [index, encoding] = waiting_.at(id);
  waiting_.erase(id);
  const TensorType& type = graph_.type(id);
  micro::Quantize step{{0, 0, {1, 1, 1, 1}, {}, {}}, 0, {}};
  const std::vector<int32_t> strides = strides_of(type.sizes, order);
  std::copy_backward(type.sizes.begin(), type.sizes.end(), std::end(step.sizes));
  std::copy_backward(strides.begin(), strides.end(), std::end(step.out_strides));
  inputs_[index] = WICK_MICRO_CALL(store_levels);
  if (encoding) {
    step.factor = 1 / encoding->scale;
    step.levels = {encoding->zero_point, encoding->low, encoding->high};
    inputs_[index] = WICK_MICRO_CALL(quantize_floats);
  }
  placed_[id] = {add_buffer(static_cast<int64_t>(type.numel())), order};
  inputs_[index].offset = write(step, {{step.out, placed_[id].buffer}}, 0);
}

Placed StepList::preferring(VarId id, const DimOrder& order) {
  if (waiting_.count(id) > 0) store_input(id, order);
  return placed_.at(id);
}

BufferId StepList::in_order(VarId id, const DimOrder& order) {
  const Placed from = preferring(id, order);
  const TensorType& type = graph_.type(id);
  if (same_layout(type.shape(), from.order.data(), order.data())) return from.buffer;
  const BufferId to = add_buffer(static_cast<int64_t>(type.numel()));
  const micro::Copy step =
      copy_of(type.sizes, strides_of(type.sizes, from.order), strides_of(type.sizes, order));
  add(WICK_MICRO_CALL(copy), step, {{step.in, from.buffer}, {step.out, to}});
  return to;
}

void StepList::append_bytes(const void* bytes, size_t count) {
  const size_t start = method_.constants.size();
  method_.constants.resize(start + (count + 3) / 4 * 4);
  std::memcpy(method_.constants.data() + start, bytes, count);
}

Status StepList::check_limits(Diagnostic& diag) const {
  // Planning takes quadratic time.
  constexpr size_t kMostBuffers = 4096;
  WICK_CHECK(diag, buffers_.size() <= kMostBuffers, Unsupported, "it has {} tensors, and the limit is {}",
             buffers_.size(), kMostBuffers);
  WICK_CHECK(diag, method_.constants.size() <= kMostConstantBytes, Unsupported,
             "its packed weights take over {} bytes", kMostConstantBytes);
  return Status::Ok;
}

Status StepList::finish(CompiledMethod& method, Diagnostic& diag) && {
  while (!waiting_.empty())
    store_input(waiting_.begin()->first, c_order(graph_.type(waiting_.begin()->first).rank()));
  WICK_TRY(check_limits(diag));
  for (const BufferId buffer : outputs_)
    buffers_[buffer].life.include(static_cast<uint32_t>(layers_.size() + 1));
  const std::vector<int64_t> offsets = plan_with_overlaps(buffers_);
  int64_t end = 0;
  std::vector<int64_t> in_use(layers_.size() + 2);
  for (BufferId id = 0; id < buffers_.size(); ++id) {
    end = std::max(end, offsets[id] + buffers_[id].bytes);
    for (uint32_t time = buffers_[id].life.first; time <= buffers_[id].life.last; ++time)
      in_use[time] += buffers_[id].bytes;
  }
  constexpr int64_t kLargestArena = 1 << 28;
  WICK_CHECK(diag, end <= kLargestArena, Unsupported, "its tensors take {} bytes, and the limit is {}", end,
             kLargestArena);
  for (const auto& [position, buffer] : places_) {
    int32_t place = 0;
    std::memcpy(&place, &method_.constants[position], sizeof(place));
    place += static_cast<int32_t>(offsets[buffer]);
    std::memcpy(&method_.constants[position], &place, sizeof(place));
  }
  method = std::move(method_);
  method.inputs = std::move(inputs_);
  for (const BufferId buffer : outputs_) method.outputs.push_back(static_cast<uint32_t>(offsets[buffer]));
  method.arena_bytes = static_cast<uint32_t>(end + micro::kOverread);
  if (!layers_.empty())
    method.fullest_layer = layers_[static_cast<size_t>(
        std::max_element(in_use.begin() + 1, in_use.end() - 1) - in_use.begin() - 1)];
  return Status::Ok;
}

}  // namespace wick::opt
