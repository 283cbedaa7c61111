#include "optimizer/lower/micro/schedule.h"

#include <algorithm>
#include <unordered_map>

namespace wick::opt {
namespace {

void add_to_member(uint8_t* member, int64_t number) {
  int32_t sum = 0;
  std::memcpy(&sum, member, sizeof(sum));
  sum += static_cast<int32_t>(number);
  std::memcpy(member, &sum, sizeof(sum));
}

// Calls `visit(buffer, time)` for each use.
template <class Visit>
void for_each_use(const Schedule& schedule, const Visit& visit) {
  const auto visit_all = [&](const StepConstants& constants, uint32_t time) {
    for (const BufferId buffer : constants.buffers()) visit(buffer, time);
  };
  uint32_t time = 0;
  for (const InputStep& input : schedule.inputs) visit_all(input.constants, time);
  for (const Step& step : schedule.steps) visit_all(step.constants, step.continues ? time : ++time);
  for (const BufferId buffer : schedule.outputs) visit(buffer, time + 1);
  for (const Step& reset : schedule.resets) {
    visit_all(reset.constants, 0);
    visit_all(reset.constants, time + 1);
  }
}

int64_t end_of(const std::vector<OverlapBuffer>& buffers, const std::vector<int64_t>& offsets) {
  int64_t end = 0;
  for (BufferId id = 0; id < buffers.size(); ++id) end = std::max(end, offsets[id] + buffers[id].bytes);
  return end;
}

std::string fullest_layer(const Schedule& schedule, const std::vector<OverlapBuffer>& buffers) {
  std::vector<int64_t> in_use(schedule.steps.size() + 2);
  for (const OverlapBuffer& buffer : buffers) {
    for (uint32_t time = buffer.life.first; time <= buffer.life.last; ++time) in_use[time] += buffer.bytes;
  }
  const Step* fullest = nullptr;
  int64_t most = -1;
  size_t time = 0;
  for (const Step& step : schedule.steps) {
    if (step.continues || in_use[++time] <= most) continue;
    fullest = &step;
    most = in_use[time];
  }
  return fullest != nullptr ? fullest->layer : "";
}

class Writer {
 public:
  Writer(const std::vector<int64_t>& offsets, std::vector<uint8_t>& constants)
      : offsets_(offsets), constants_(constants) {}

  CompiledCall<micro::InputFunction> write(InputStep input) {
    input.call.offset = static_cast<uint32_t>(constants_.size());
    input.constants.write(offsets_, constants_);
    return input.call;
  }

  CompiledCall<micro::StepFunction> write(Step step) {
    step.call.offset = static_cast<uint32_t>(constants_.size());
    const std::vector<uint8_t>& arrays = *step.constants.arrays;
    const size_t after = constants_.size() + step.constants.struct_bytes();
    const size_t start = step.filters() ? starts_.emplace(&arrays, after).first->second : after;
    if (step.filters()) {
      auto filter = step.constants.get<micro::Filter>();
      filter.arrays = static_cast<int32_t>(start) - static_cast<int32_t>(step.call.offset);
      step.constants.set(filter);
    }
    step.constants.write(offsets_, constants_);
    if (start == after) constants_.insert(constants_.end(), arrays.begin(), arrays.end());
    return step.call;
  }

 private:
  const std::vector<int64_t>& offsets_;
  std::vector<uint8_t>& constants_;
  std::unordered_map<const void*, size_t> starts_;  // Of the filters' arrays.
};

}  // namespace

std::vector<BufferId> StepConstants::buffers() const {
  std::vector<BufferId> buffers(places_.size());
  std::transform(places_.begin(), places_.end(), buffers.begin(), [](Place place) { return place.buffer; });
  return buffers;
}

void StepConstants::redirect(BufferId from, BufferId to, int32_t offset) {
  for (Place& place : places_) {
    if (place.buffer != from) continue;
    place.buffer = to;
    add_to_member(&fields_[place.member], offset);
  }
}

void StepConstants::write(const std::vector<int64_t>& offsets, std::vector<uint8_t>& constants) const {
  const size_t start = constants.size();
  constants.insert(constants.end(), fields_.begin(), fields_.end());
  for (const Place& place : places_) add_to_member(&constants[start + place.member], offsets[place.buffer]);
}

BufferId Schedule::add_buffer(int64_t bytes, std::vector<OverlapBuffer::Operand> may_overwrite) {
  buffers.push_back({bytes, {}, std::move(may_overwrite)});
  return buffers.size() - 1;
}

std::vector<int> Schedule::use_counts() const {
  std::vector<int> counts(buffers.size());
  for_each_use(*this, [&](BufferId buffer, uint32_t /*time*/) { ++counts[buffer]; });
  return counts;
}

std::vector<OverlapBuffer> Schedule::planned() const {
  std::vector<OverlapBuffer> result = buffers;
  for_each_use(*this, [&](BufferId buffer, uint32_t time) { result[buffer].life.include(time); });
  for (OverlapBuffer& buffer : result) {
    if (!buffer.life.exists()) buffer.bytes = 0;
  }
  return result;
}

int64_t Schedule::arena_bytes() const {
  const std::vector<OverlapBuffer> with_lives = planned();
  return end_of(with_lives, plan_with_overlaps(with_lives));
}

Status lay_out(const Schedule& schedule, CompiledMethod& method, Diagnostic& diag) {
  const std::vector<OverlapBuffer> buffers = schedule.planned();
  const std::vector<int64_t> offsets = plan_with_overlaps(buffers);
  const int64_t end = end_of(buffers, offsets);
  constexpr int64_t kLargestArena = 1 << 28;
  WICK_CHECK(diag, end <= kLargestArena, Unsupported, "its tensors take {} bytes, and the limit is {}", end,
             kLargestArena);
  method = {};
  Writer writer(offsets, method.constants);
  for (const Step& step : schedule.steps) method.steps.push_back(writer.write(step));
  for (const Step& reset : schedule.resets) method.resets.push_back(writer.write(reset));
  for (const InputStep& input : schedule.inputs) method.inputs.push_back(writer.write(input));
  for (const BufferId buffer : schedule.outputs)
    method.outputs.push_back(static_cast<uint32_t>(offsets[buffer]));
  method.arena_bytes = static_cast<uint32_t>(end + micro::kOverread);
  method.fullest_layer = fullest_layer(schedule, buffers);
  return Status::Ok;
}

}  // namespace wick::opt
