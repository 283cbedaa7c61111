#include "optimizer/lower/micro/step_list.h"

#include <algorithm>
#include <numeric>

#include "optimizer/lower/micro/write_backs.h"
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

void StepList::add_reset(const Int8State& state, const Placed& placed) {
  const std::vector<int8_t>& first = state.first;
  const micro::Fill fill{0, static_cast<int32_t>(first.size()), first[0]};
  Step& step =
      schedule_.resets.emplace_back(Step{WICK_MICRO_CALL(fill), {fill, {{fill.out, placed.buffer}}}, ""});
  if (std::count(first.begin(), first.end(), first[0]) == fill.count) return;
  std::vector<int8_t> levels(first.size());
  copy_reordered(graph_.type(state.var).shape(), 1, first.data(), kCOrder, levels.data(),
                 placed.order.data());
  step.call = WICK_MICRO_CALL(restore);
  append_bytes(levels.data(), levels.size(), step);
}

void StepList::store(VarId id, const DimOrder& order) {
  const auto [index, encoding, state] = waiting_.at(id);
  waiting_.erase(id);
  const TensorType& type = graph_.type(id);
  const Placed& placed = placed_[id] = {add_buffer(static_cast<int64_t>(type.numel())), order};
  if (state != nullptr) return add_reset(*state, placed);

  // An input's dimensions stay as they are, as the caller's strides go by those.
  micro::Quantize step{{0, 0, {1, 1, 1, 1}, {}, {}}, 0, {}};
  const std::vector<int32_t> strides = strides_of(type.sizes, order);
  std::copy_backward(type.sizes.begin(), type.sizes.end(), std::end(step.sizes));
  std::copy_backward(strides.begin(), strides.end(), std::end(step.out_strides));
  InputStep& input = schedule_.inputs[index];
  input.call = WICK_MICRO_CALL(store_levels);
  if (encoding) {
    step.factor = 1 / encoding->scale;
    step.levels = {encoding->zero_point, encoding->low, encoding->high};
    input.call = WICK_MICRO_CALL(quantize_floats);
  }
  input.constants = {step, {{step.out, placed.buffer}}};
}

Placed StepList::preferring(VarId id, const DimOrder& order) {
  if (waiting_.count(id) > 0) store(id, order);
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

void StepList::append_bytes(const void* bytes, size_t count, Step& step) {
  std::vector<uint8_t>& arrays = *step.constants.arrays;
  const size_t start = arrays.size();
  arrays.resize(start + (count + 3) / 4 * 4);
  std::memcpy(arrays.data() + start, bytes, count);
  array_bytes_ += count;
}

// For what has to outlast the old contents of the state.
BufferId StepList::apart_from_state(BufferId buffer) {
  const auto is_its_reset = [&](const Step& reset) { return reset.constants.buffers()[0] == buffer; };
  if (std::none_of(schedule_.resets.begin(), schedule_.resets.end(), is_its_reset)) return buffer;
  const BufferId copy = add_buffer(schedule_.buffers[buffer].bytes);
  schedule_.steps.push_back(whole_copy(schedule_, buffer, copy, layer_));
  return copy;
}

Status StepList::check_limits(Diagnostic& diag) const {
  // Planning takes quadratic time.
  constexpr size_t kMostBuffers = 4096;
  const size_t count = std::max(schedule_.buffers.size(), schedule_.steps.size()) + waiting_.size();
  WICK_CHECK(diag, count <= kMostBuffers, Unsupported, "it has {} tensors or steps, and the limit is {}",
             count, kMostBuffers);
  WICK_CHECK(diag, array_bytes_ <= kMostConstantBytes, Unsupported, "its packed weights take over {} bytes",
             kMostConstantBytes);
  return Status::Ok;
}

Status StepList::finish(Schedule& schedule, Diagnostic& diag) && {
  start_layer("its state");
  std::vector<WriteBack> write_backs;
  for (const Int8State* state : states_) {
    const Placed own = preferring(state->var, c_order(graph_.type(state->var).rank()));
    const BufferId next = in_order(state->next, own.order);
    if (next != own.buffer) write_backs.push_back({own.buffer, apart_from_state(next)});
  }
  while (!waiting_.empty())
    store(waiting_.begin()->first, c_order(graph_.type(waiting_.begin()->first).rank()));
  WICK_TRY(check_limits(diag));
  add_write_backs(write_backs, schedule_);
  schedule = std::move(schedule_);
  return Status::Ok;
}

}  // namespace wick::opt
