#include <wick/etdump.h>

#include <algorithm>
#include <cstring>

#include "devtools/flat_writer.h"
#include "runtime/dim_order.h"
#include "runtime/message.h"
#include "schema/etdump_generated.h"

namespace wick {
namespace {

namespace format = fb::etdump;
using Type = TraceEvent::Type;

// Enough for the tables of the open block and of the root, so that a full buffer still gives a file.
constexpr size_t kClosingBytes = 192;
constexpr uint64_t kTensorAlignment = 64;

bool inspector_reads(DType dtype) {
  return dtype <= DType::Float64 || dtype == DType::Bool || dtype == DType::UInt16 || dtype == DType::Bits16;
}

// The Inspector refuses a whole file for one dtype that it does not know.
TensorView as_stored(const TensorView& tensor) {
  if (inspector_reads(tensor.dtype())) return tensor;
  if (tensor.dtype() == DType::BFloat16) return {DType::Float32, nullptr, tensor.shape()};
  const auto element_bytes = static_cast<int64_t>(element_size(tensor.dtype()));
  Shape shape = tensor.shape();
  if (shape.rank() < kMaxRank) shape.push_back(1);
  shape[shape.rank() - 1] *= element_bytes;
  return {DType::UInt8, nullptr, shape};
}

// In C order, as the Inspector ignores strides.
void store(const TensorView& tensor, uint8_t* to) {
  const uint8_t* order = tensor.dim_order().empty() ? kCOrder : tensor.dim_order().data();
  copy_reordered(tensor.shape(), element_size(tensor.dtype()), tensor.data(), order, to, kCOrder);
  if (tensor.dtype() != DType::BFloat16) return;
  for (size_t i = tensor.numel(); i-- > 0;) {  // A bfloat16 is the upper half of a float32.
    std::memmove(to + 4 * i + 2, to + 2 * i, 2);
    std::memset(to + 4 * i, 0, 2);
  }
}

std::string_view decimal(uint32_t number, Span<char> digits) {
  char* first = digits.end();
  do {
    *--first = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number > 0);
  return {first, static_cast<size_t>(digits.end() - first)};
}

std::string_view without_namespace(std::string_view name) {
  name.remove_prefix(name.rfind(':') + 1);
  return name;
}

}  // namespace

// Adds events, under the names by which the Inspector knows them.
class EtDump::Writer : public FlatWriter {
 public:
  explicit Writer(EtDump& dump) : FlatWriter(dump.state_), dump_(dump) {}

  void add(const TraceEvent& event) {
    char digits[10];
    switch (event.type) {
      case Type::Load:
        add_timing(event, {"Method::init"});
        return add_timing(event, {"Program::load_method"});
      case Type::Run: return add_timing(event, {"Method::execute"});
      case Type::Kernel:
        if (event.name.rfind("executorch_prim::", 0) != 0) {
          add_timing(event, {"native_call_", without_namespace(event.name)});
        }
        return add_timing(event, {"OPERATOR_CALL"});
      case Type::Delegate: return add_timing(event, {"DELEGATE_CALL"});
      case Type::DelegateOperator:
        return add_timing(event, {event.name, " #", decimal(event.ordinal, digits)});
      case Type::Move: return add_timing(event, {"MOVE_CALL"});
      case Type::Jump: return add_timing(event, {"JF_CALL"});
      case Type::Free: return add_timing(event, {"FREE_CALL"});
    }
  }

  void add(const TraceEvent& event, const ValueView& value, int64_t offset) {
    using Logged = format::LoggedValue;
    const Ref entry = write_value(value, offset, event.type == Type::Run);
    const Ref logged =
        table({number(Logged::VT_CHAIN, int64_t{event.chain}),
               number(Logged::VT_INSTRUCTION, instruction_of(event)), child(Logged::VT_VALUE, entry)});
    push(table({child(format::Event::VT_LOGGED_VALUE, logged)}));
  }

  /// Keeps what was added if it fits. Once something has not, nothing is kept, so the file has no gaps.
  bool commit() {
    if (dump_.lost_events_ > 0 || !fits(kClosingBytes)) {
      ++dump_.lost_events_;
      return false;
    }
    dump_.state_ = state();
    return true;
  }

 private:
  static int32_t instruction_of(const TraceEvent& event) { return std::max<int32_t>(event.instruction, 0); }

  void add_timing(const TraceEvent& event, std::initializer_list<std::string_view> name) {
    using Timing = format::Timing;
    const Ref text = string(name);
    const Ref timing =
        table({number(Timing::VT_START_NS, event.start_ns), number(Timing::VT_END_NS, event.end_ns),
               child(event.type == Type::DelegateOperator ? Timing::VT_DELEGATE_NAME : Timing::VT_NAME, text),
               number(Timing::VT_CHAIN, event.chain), number(Timing::VT_INSTRUCTION, instruction_of(event))});
    push(table({child(format::Event::VT_TIMING, timing)}));
  }

  Ref write_tensor(const TensorView& tensor, int64_t offset) {
    using Tensor = format::Tensor;
    const auto rank = static_cast<size_t>(tensor.shape().rank());
    int64_t steps[kMaxRank];
    std::copy_n(dense_strides(tensor.shape()).begin(), rank, steps);
    const Ref sizes = vector({tensor.shape().begin(), rank});
    const Ref strides = vector({steps, rank});
    return table({number(Tensor::VT_OFFSET, offset), child(Tensor::VT_SIZES, sizes),
                  child(Tensor::VT_STRIDES, strides), number(Tensor::VT_DTYPE, tensor.dtype())});
  }

  Ref write_bool(bool truth) { return table({number(format::Bool::VT_VALUE, truth)}); }

  Ref write_value(const ValueView& value, int64_t offset, bool is_method_output) {
    using Value = format::Value;
    using format::ValueKind;
    const Field flag = child(Value::VT_IS_METHOD_OUTPUT, is_method_output ? write_bool(true) : 0);
    const auto holding = [&](ValueKind kind, uint16_t field, Ref body) {
      return table({child(field, body), flag, number(Value::VT_KIND, kind)});
    };
    const double real = value.as_double();
    uint64_t real_bits = 0;
    std::memcpy(&real_bits, &real, sizeof(real));
    switch (value.kind()) {
      case Kind::Tensor:
        return holding(ValueKind::Tensor, Value::VT_TENSOR, write_tensor(as_stored(value.tensor()), offset));
      case Kind::Int:
        return holding(ValueKind::Int, Value::VT_INTEGER,
                       table({number(format::Int::VT_VALUE, value.as_int())}));
      case Kind::Double:
        return holding(ValueKind::Double, Value::VT_REAL,
                       table({number(format::Double::VT_VALUE, real_bits)}));
      case Kind::Bool: return holding(ValueKind::Bool, Value::VT_TRUTH, write_bool(value.as_bool()));
      default: return table({flag, number(Value::VT_KIND, ValueKind::Null)});
    }
  }

  EtDump& dump_;
};

EtDump::EtDump(Span<uint8_t> buffer, uint64_t (*clock)()) : clock_(clock) {
  state_.memory = buffer.subspan(0, std::min<size_t>(buffer.size(), INT32_MAX - 7));  // A FlatBuffer's limit.
}

void EtDump::keep_values(Values values, Span<uint8_t> tensor_buffer) {
  values_ = values;
  tensor_buffer_ = tensor_buffer;
  tensor_bytes_ = 0;
  tensor_bytes_needed_ = 0;
}

void EtDump::set_bundled_case(int32_t index) {
  close_block();
  bundled_case_ = index;
}

void EtDump::record(const TraceEvent& event) {
  if (ended_block_ != nullptr) close_block();
  Writer writer(*this);
  writer.add(event);
  if (!writer.commit()) return;
  if (event.type == Type::Load) ended_block_ = "Default";
  if (event.type == Type::Run) ended_block_ = "Execute";
}

void EtDump::record_value(const TraceEvent& event, Role role, const ValueView& value) {
  const bool is_result = event.type == Type::Delegate || (event.type == Type::Kernel && role == Role::Output);
  if (values_ == Values::None || (event.type != Type::Run && !(values_ == Values::All && is_result))) return;

  const TensorView& tensor = value.tensor();
  const size_t bytes = value.kind() == Kind::Tensor ? as_stored(tensor).nbytes() : 0;
  if (bytes > 0 && tensor.data() == nullptr) return;
  const uint64_t offset = (tensor_bytes_needed_ + kTensorAlignment - 1) / kTensorAlignment * kTensorAlignment;
  if (bytes > 0) tensor_bytes_needed_ = offset + bytes;
  if (tensor_bytes_needed_ > tensor_buffer_.size()) return;

  Writer writer(*this);
  writer.add(event, value, bytes > 0 ? static_cast<int64_t>(offset) : -1);
  if (!writer.commit() || bytes == 0) return;
  uint8_t* place = tensor_buffer_.data() + offset;
  std::fill(tensor_buffer_.data() + tensor_bytes_, place, uint8_t{0});
  store(tensor, place);
  tensor_bytes_ = static_cast<size_t>(tensor_bytes_needed_);
}

void EtDump::close_block() {
  using Block = format::Block;
  if (state_.stacked > block_count_) {
    FlatWriter writer(state_);
    const FlatWriter::Ref events = writer.pop_vector(block_count_++);
    const FlatWriter::Ref name = writer.string({ended_block_ != nullptr ? ended_block_ : "Execute"});
    writer.push(
        writer.table({FlatWriter::child(Block::VT_NAME, name), FlatWriter::child(Block::VT_EVENTS, events),
                      FlatWriter::number(Block::VT_BUNDLED_CASE, bundled_case_)}));
    state_ = writer.state();
  }
  ended_block_ = nullptr;
}

Bytes EtDump::file() {
  close_block();
  FlatWriter writer(state_);
  const FlatWriter::Ref blocks = writer.pop_vector(0);
  return writer.finish(writer.table({FlatWriter::child(format::Dump::VT_BLOCKS, blocks)}),
                       format::DumpIdentifier());
}

Status EtDump::check_complete(Diagnostic& diag) const {
  WICK_CHECK(diag, lost_events_ == 0, OutOfMemory,
             "the ETDump lacks its last {} events, as its buffer of {} bytes was full.\n"
             "Record fewer runs, or give it more room.",
             lost_events_, state_.memory.size());
  WICK_CHECK(diag, tensor_bytes_needed_ <= tensor_buffer_.size(), OutOfMemory,
             "the ETDump lacks its last tensors, as they need {} bytes in all and their buffer has {}.\n"
             "Record fewer values, or give it more room.",
             tensor_bytes_needed_, tensor_buffer_.size());
  return Status::Ok;
}

}  // namespace wick
