#include "test/support/program_builder.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "schema/data_file_generated.h"
#include "schema/program_generated.h"

namespace wick::test {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

size_t round_up(size_t bytes) { return (bytes + 15) / 16 * 16; }

std::vector<uint8_t> c_order(size_t rank) {
  std::vector<uint8_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

template <class Item, class Write>
auto write_each(FlatBufferBuilder& out, const std::vector<Item>& items, Write write) {
  std::vector<decltype(write(out, items[0]))> written;
  written.reserve(items.size());
  for (const Item& item : items) written.push_back(write(out, item));
  return out.CreateVector(written);
}

Offset<void> write_tensor(FlatBufferBuilder& out, const ProgramBuilder::Value& value) {
  const auto placement = value.arena
                             ? fb::CreatePlacement(out, *value.arena, static_cast<uint32_t>(value.offset),
                                                   static_cast<uint32_t>(value.offset >> 32))
                             : 0;
  const auto extras = value.text.empty() ? 0
                                         : fb::CreateTensorExtrasDirect(out, 0, value.text.c_str(),
                                                                        fb::TensorLocation::External);
  return fb::CreateTensorDirect(out, static_cast<int8_t>(value.dtype), value.storage_offset, &value.sizes,
                                &value.dim_order, false, value.data_index, placement, 0,
                                static_cast<fb::Dynamism>(value.dynamism), extras)
      .Union();
}

Offset<void> write_body(FlatBufferBuilder& out, const ProgramBuilder::Value& value) {
  const std::vector<int64_t> wide_members(value.members.begin(), value.members.end());
  switch (value.kind) {
    case Kind::Int: return fb::CreateInt(out, static_cast<int64_t>(value.number)).Union();
    case Kind::Bool: return fb::CreateBool(out, value.number != 0).Union();
    case Kind::Double: return fb::CreateDouble(out, value.number).Union();
    case Kind::Tensor: return write_tensor(out, value);
    case Kind::String: return fb::CreateStringDirect(out, value.text.c_str()).Union();
    case Kind::IntList: return fb::CreateIntListDirect(out, &wide_members).Union();
    case Kind::TensorList:
    case Kind::OptionalTensorList: return fb::CreateTensorListDirect(out, &value.members).Union();
    default: return fb::CreateNull(out).Union();
  }
}

Offset<fb::Value> write_value(FlatBufferBuilder& out, const ProgramBuilder::Value& value) {
  return fb::CreateValue(out, static_cast<fb::ValueBody>(static_cast<int>(value.kind) + 1),
                         write_body(out, value));
}

Offset<void> write_body(FlatBufferBuilder& out, const ProgramBuilder::Instruction& in) {
  switch (in.step) {
    case ProgramBuilder::Step::Kernel: return fb::CreateKernelCallDirect(out, in.operand, &in.args).Union();
    case ProgramBuilder::Step::Delegate:
      return fb::CreateDelegateCallDirect(out, in.operand, &in.args).Union();
    case ProgramBuilder::Step::Move: return fb::CreateMove(out, in.operand, in.args[0]).Union();
    case ProgramBuilder::Step::JumpIfFalse: return fb::CreateJumpIfFalse(out, in.operand, in.args[0]).Union();
    default: return fb::CreateFree(out, in.operand).Union();
  }
}

Offset<fb::Instruction> write_instruction(FlatBufferBuilder& out, const ProgramBuilder::Instruction& in) {
  return fb::CreateInstruction(out, static_cast<fb::InstructionBody>(in.step), write_body(out, in));
}

Offset<fb::Operator> write_operator(FlatBufferBuilder& out, const std::string& name) {
  const size_t dot = name.find('.');
  return fb::CreateOperatorDirect(out, name.substr(0, dot).c_str(),
                                  dot == std::string::npos ? "" : name.c_str() + dot + 1);
}

Offset<fb::Delegate> write_delegate(FlatBufferBuilder& out, const ProgramBuilder::Delegate& delegate) {
  const auto location = delegate.is_inline ? fb::PayloadLocation::Inline : fb::PayloadLocation::Segment;
  return fb::CreateDelegateDirect(out, delegate.backend.c_str(),
                                  fb::CreatePayloadReference(out, location, delegate.index));
}

Offset<fb::InlineBytes> write_inline(FlatBufferBuilder& out, const Buffer& bytes) {
  return fb::CreateInlineBytesDirect(out, &bytes);
}

Offset<fb::NamedSegment> write_named(FlatBufferBuilder& out, const ProgramBuilder::Named& named) {
  return fb::CreateNamedSegmentDirect(out, named.key.c_str(), named.segment);
}

Offset<fb::Method> write_method(FlatBufferBuilder& out, const ProgramBuilder& program) {
  const auto chain = fb::CreateChain(out, 0, 0, write_each(out, program.instructions, write_instruction));
  return fb::CreateMethod(
      out, out.CreateString(program.name), 0, write_each(out, program.values, write_value),
      out.CreateVector(program.inputs), out.CreateVector(program.outputs), out.CreateVector(&chain, 1),
      write_each(out, program.operators, write_operator), write_each(out, program.delegates, write_delegate),
      out.CreateVector(program.arena_sizes));
}

// Both formats put their header after the identifier, and move the root offset on by its padded length.
Buffer assemble(const FlatBufferBuilder& tables, const char* magic, uint32_t length, size_t padded_length,
                const std::vector<uint64_t>& fields, const Buffer& segments) {
  Buffer file(tables.GetBufferPointer(), tables.GetBufferPointer() + tables.GetSize());
  file.insert(file.begin() + 8, padded_length, 0);
  flatbuffers::WriteScalar(
      file.data(), static_cast<uint32_t>(flatbuffers::ReadScalar<uint32_t>(file.data()) + padded_length));
  std::memcpy(&file[8], magic, 4);
  std::memcpy(&file[12], &length, 4);
  std::memcpy(&file[16], fields.data(), std::min<size_t>(fields.size() * 8, length - 8));
  file.resize(round_up(file.size()));
  file.insert(file.end(), segments.begin(), segments.end());
  return file;
}

}  // namespace

Buffer bytes_of(const std::vector<float>& numbers) {
  const auto* start = reinterpret_cast<const uint8_t*>(numbers.data());
  return {start, start + numbers.size() * sizeof(float)};
}

int ProgramBuilder::literal(Kind kind, double number) {
  values.emplace_back().kind = kind;
  values.back().number = number;
  return static_cast<int>(values.size()) - 1;
}

int ProgramBuilder::list(Kind kind, Slots members) {
  const int slot = literal(kind);
  values.back().members = std::move(members);
  return slot;
}

int ProgramBuilder::unplanned(const std::vector<int32_t>& sizes, DType dtype) {
  const int slot = literal(Kind::Tensor);
  values.back().dtype = dtype;
  values.back().sizes = sizes;
  values.back().dim_order = c_order(sizes.size());
  return slot;
}

int ProgramBuilder::planned(const std::vector<int32_t>& sizes, DType dtype) {
  const int slot = unplanned(sizes, dtype);
  values.back().arena = 1;
  values.back().offset = static_cast<uint64_t>(arena_sizes[1]);
  const size_t bytes = TensorView(dtype, nullptr, Shape(Span<const int32_t>(sizes))).nbytes();
  arena_sizes[1] += static_cast<int64_t>(round_up(bytes));
  return slot;
}

int ProgramBuilder::dynamic(const std::vector<int32_t>& bounds) {
  const int slot = planned(bounds);
  values.back().dynamism = 1;
  return slot;
}

int ProgramBuilder::constant(const std::vector<float>& numbers) {
  const int slot = unplanned({static_cast<int32_t>(numbers.size())});
  values.back().data_index = add_piece(constants, bytes_of(numbers));
  return slot;
}

int ProgramBuilder::state(const std::vector<float>& numbers) {
  const int slot = planned({static_cast<int32_t>(numbers.size())});
  values.back().data_index = add_piece(states, bytes_of(numbers));
  return slot;
}

uint32_t ProgramBuilder::add_piece(Pieces& pieces, const Buffer& bytes) {
  if (pieces.offsets.empty()) pieces = {add_segment({}), {0}};
  Buffer& segment = segments[pieces.segment];
  pieces.offsets.push_back(segment.size());
  segment.insert(segment.end(), bytes.begin(), bytes.end());
  return static_cast<uint32_t>(pieces.offsets.size()) - 1;
}

uint32_t ProgramBuilder::add_segment(Buffer bytes) {
  segments.push_back(std::move(bytes));
  return static_cast<uint32_t>(segments.size()) - 1;
}

void ProgramBuilder::call(const std::string& op, Slots args) {
  const auto index = std::find(operators.begin(), operators.end(), op) - operators.begin();
  if (static_cast<size_t>(index) == operators.size()) operators.push_back(op);
  instructions.push_back({Step::Kernel, static_cast<int32_t>(index), std::move(args)});
}

void ProgramBuilder::delegate(const std::string& backend, Buffer payload, bool is_inline, Slots args) {
  std::vector<Buffer>& home = is_inline ? inline_payloads : segments;
  instructions.push_back({Step::Delegate, static_cast<int32_t>(delegates.size()), std::move(args)});
  delegates.push_back({backend, is_inline, static_cast<uint32_t>(home.size())});
  home.push_back(std::move(payload));
}

Buffer ProgramBuilder::build() const {
  FlatBufferBuilder out;
  Buffer region;
  const auto table = write_each(out, segments, [&](FlatBufferBuilder& /*out*/, const Buffer& bytes) {
    region.resize(round_up(region.size()));
    region.insert(region.end(), bytes.begin(), bytes.end());
    return fb::CreateSegment(out, region.size() - bytes.size(), bytes.size());
  });
  std::vector methods{write_method(out, *this)};
  for (const ProgramBuilder& other : other_methods) methods.push_back(write_method(out, other));
  const auto state_pieces = fb::CreateSegmentPiecesDirect(out, states.segment, &states.offsets);
  fb::FinishProgramBuffer(
      out,
      fb::CreateProgram(out, 0, out.CreateVector(methods), write_each(out, inline_constants, write_inline),
                        write_each(out, inline_payloads, write_inline), table,
                        fb::CreateSegmentPiecesDirect(out, constants.segment, &constants.offsets),
                        out.CreateVector(&state_pieces, 1), write_each(out, named_segments, write_named)));
  if (region.empty()) return {out.GetBufferPointer(), out.GetBufferPointer() + out.GetSize()};
  const size_t padded = round_up(header_length);
  const size_t size = out.GetSize() + padded;
  return assemble(out, "eh00", header_length, padded, {size, round_up(size), region.size()}, region);
}

Buffer build_data_file(const std::string& key, const std::vector<int32_t>& sizes, const Buffer& bytes) {
  FlatBufferBuilder out;
  const std::vector<uint8_t> order = c_order(sizes.size());
  const auto layout = fb::CreateTensorLayoutDirect(out, static_cast<int8_t>(DType::Float32), &sizes, &order);
  const auto entry = fb::CreateDataEntryDirect(out, key.c_str(), 0, layout);
  const auto segment = fb::CreateSegment(out, 0, bytes.size());
  fb::FinishDataFileBuffer(
      out, fb::CreateDataFile(out, 0, out.CreateVector(&segment, 1), out.CreateVector(&entry, 1)));
  return assemble(out, "FH01", 40, 48, {48, out.GetSize(), round_up(out.GetSize() + 48), bytes.size()},
                  bytes);
}

}  // namespace wick::test
