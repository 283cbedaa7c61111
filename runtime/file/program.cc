#include <wick/program.h>

#include <optional>

#include "runtime/file/container.h"
#include "runtime/file/format_version.h"
#include "runtime/file/name_search.h"
#include "runtime/file/program_internals.h"
#include "runtime/file/program_tables.h"
#include "runtime/file/verify.h"
#include "runtime/limit_checks.h"
#include "runtime/load/value_loader.h"
#include "runtime/message.h"

namespace wick {
namespace {

// The optional header that follows the identifier.
constexpr size_t kHeaderStart = 8;
constexpr size_t kHeaderLengthAt = 12;
constexpr size_t kFlatbufferSizeAt = 16;
constexpr size_t kSegmentBaseAt = 24;
constexpr size_t kSegmentBytesAt = 32;
constexpr uint32_t kShortHeader = 24;  // Exporters before 1.0 leave out the last field.
constexpr uint32_t kFullHeader = 32;

Status read_header(Bytes file, Bytes& flatbuffer, uint64_t& segment_base, Diagnostic& diag) {
  flatbuffer = file;
  if (!has_magic(file, kHeaderStart, "eh00")) return Status::Ok;
  WICK_TRY(check_not_truncated(file, kHeaderStart, kFullHeader, diag));
  const auto length = read_number<uint32_t>(file, kHeaderLengthAt);
  WICK_CHECK(diag, length >= kShortHeader, InvalidProgram, "the header has length {}, but needs at least {}",
             length, kShortHeader);
  segment_base = read_number<uint64_t>(file, kSegmentBaseAt);
  if (length >= kFullHeader) {
    WICK_TRY(check_not_truncated(file, segment_base, read_number<uint64_t>(file, kSegmentBytesAt), diag));
  }
  const auto size = read_number<uint64_t>(file, kFlatbufferSizeAt);
  WICK_TRY(check_not_truncated(file, 0, size, diag));
  flatbuffer = file.subspan(0, static_cast<size_t>(size));
  return Status::Ok;
}

Blob inline_blob(const Bytes& flatbuffer, const fb::InlineBytes& table) {
  const Bytes bytes = span_of(table.bytes());
  return bytes.empty()
             ? Blob()
             : part_of({flatbuffer}, static_cast<size_t>(bytes.data() - flatbuffer.data()), bytes.size());
}

ValueInfo describe(const fb::Method& method, int32_t slot) {
  const fb::Value& value = tables_of(method.values())[static_cast<size_t>(slot)];
  const fb::Tensor* tensor = value.body_as_Tensor();
  if (tensor == nullptr) return {literal_of(value).view(), false, false};
  return {TensorView(dtype_of(*tensor), nullptr, shape_of(*tensor),
                     {dim_order_of(*tensor), span_of(tensor->sizes()).size()}),
          tensor->dynamism() != fb::Dynamism::Static, is_unplanned(*tensor)};
}

}  // namespace

std::string_view MethodInfo::name() const { return text_of(method_->name()); }
size_t MethodInfo::input_count() const { return span_of(method_->inputs()).size(); }
size_t MethodInfo::output_count() const { return span_of(method_->outputs()).size(); }
ValueInfo MethodInfo::input(size_t index) const {
  return describe(*method_, span_of(method_->inputs())[index]);
}
ValueInfo MethodInfo::output(size_t index) const {
  return describe(*method_, span_of(method_->outputs())[index]);
}
size_t MethodInfo::arena_count() const {
  return std::max<size_t>(span_of(method_->arena_sizes()).size(), 1) - 1;
}
uint64_t MethodInfo::arena_bytes(size_t index) const {
  return static_cast<uint64_t>(span_of(method_->arena_sizes())[index + 1]);
}

Status Program::load(Bytes file, Diagnostic& diag) { return load(file, kDefaultLimits, diag); }

Status Program::load(Bytes file, const Limits& limits, Diagnostic& diag) {
  return ProgramInternals::load(*this, file, nullptr, limits, diag);
}

Status ProgramInternals::load(Program& program, const Bytes& file, Allocator* copies, const Limits& limits,
                              Diagnostic& diag) {
  WICK_TRY(check_identifier(file, fb::ProgramIdentifier(), ".pte", diag));
  Program candidate;
  uint64_t segment_base = 0;
  WICK_TRY(read_header(file, candidate.flatbuffer_, segment_base, diag));
  WICK_TRY(align_flatbuffer(candidate.flatbuffer_, copies, diag));
  uint64_t list_items = 0;
  WICK_TRY(verify_tables(candidate.flatbuffer_, limits, list_items, diag));
  candidate.root_ = fb::GetProgram(candidate.flatbuffer_.data());
  WICK_TRY(check_version(candidate.root_->version(), 0, diag));
  WICK_TRY(locate_segments(file, segment_base, tables_of(candidate.root_->segments()),
                           candidate.segment_region_, diag));
  WICK_CHECK(diag, format_version_of(candidate) <= kFormatVersion, Unsupported,
             "a later wick optimized this file: it has format version {}, but this one reads up to {}.\n"
             "Upgrade wick, or use the file that was exported.",
             format_version_of(candidate), kFormatVersion);
  return adopt(program, candidate, limits, list_items, diag);
}

size_t Program::method_count() const { return root_ != nullptr ? tables_of(root_->methods()).size() : 0; }

MethodInfo Program::method(size_t index) const { return MethodInfo(&tables_of(root_->methods())[index]); }

Status Program::find_method(std::string_view name, MethodInfo& found, Diagnostic& diag) const {
  size_t position = 0;
  const NameSearch methods(root_ != nullptr ? root_->methods() : nullptr, sorted_methods_);
  if (const auto* named = methods.find<fb::Method>(name, position)) {
    found = MethodInfo(named);
    return Status::Ok;
  }
  const Status status =
      WICK_FAIL(diag, NotFound, "the model has no method '{}'.\n{}", name,
                method_count() > 0 ? "Choose one of its methods:" : "It has no methods at all.");
  for (size_t i = 0; WICK_MESSAGES && i < method_count(); ++i) {
    WICK_MESSAGE(Append, diag, " '{}'{}", method(i).name(), i + 1 < method_count() ? "," : ".");
  }
  return status;
}

Status ProgramInternals::load(Program& program, Bytes flatbuffer, Span<const Blob> segments,
                              const Program* source, const Limits& limits, Diagnostic& diag) {
  Program candidate;
  candidate.flatbuffer_ = flatbuffer;
  candidate.segment_table_ = segments;
  candidate.source_ = source;
  uint64_t list_items = 0;
  WICK_TRY(verify_tables(flatbuffer, limits, list_items, diag));
  candidate.root_ = fb::GetProgram(flatbuffer.data());
  const size_t expected = tables_of(candidate.root_->segments()).size();
  WICK_CHECK(diag, segments.size() == expected, InvalidArgument,
             "the program has {} segments, but {} were given", expected, segments.size());
  return adopt(program, candidate, limits, list_items, diag);
}

Status ProgramInternals::adopt(Program& program, const Program& candidate, const Limits& limits,
                               uint64_t list_items, Diagnostic& diag) {
  const Status status = verify_program(candidate, limits, list_items, diag);
  if (status == Status::InvalidProgram) WICK_MESSAGE(Prepend, diag, "the file is damaged: ");
  if (status == Status::Ok) program = candidate;
  return status;
}

size_t ProgramInternals::name_count(const Program& program) {
  return program.method_count() + tables_of(program.root_->named_segments()).size();
}

void ProgramInternals::sort_names(Program& program, uint32_t* memory) {
  program.sorted_methods_ = memory;
  NameSearch(program.root_->methods()).sort(memory);
  program.sorted_keys_ = memory + program.method_count();
  NameSearch(program.root_->named_segments()).sort(memory + program.method_count());
}

// The index is checked, as the format's version is looked up before verification.
bool ProgramInternals::find_named(const Program& program, const std::string_view& key, size_t& position,
                                  Blob& found) {
  for (const Program* holder = &program; holder != nullptr; holder = holder->source_) {
    const NameSearch keys(holder->root_->named_segments(), holder->sorted_keys_);
    const auto* named = keys.find<fb::NamedSegment>(key, position);
    if (named == nullptr || named->segment() >= tables_of(holder->root_->segments()).size()) continue;
    found = segment(*holder, named->segment());
    return true;
  }
  return false;
}

uint32_t format_version_of(const Program& program) {
  size_t position = 0;
  Blob entry;
  ProgramInternals::find_named(program, kFormatVersionKey, position, entry);
  return entry.bytes.size() >= sizeof(uint32_t) ? read_number<uint32_t>(entry.bytes, 0) : 0;
}

Blob ProgramInternals::segment(const Program& program, size_t index) {
  if (!program.segment_table_.empty()) return program.segment_table_[index];
  const fb::Segment& segment = tables_of(program.root_->segments())[index];
  return part_of({program.segment_region_}, segment.offset(), segment.size());
}

Status ProgramInternals::payload(const Program& program, const fb::Delegate& delegate, Blob& found,
                                 Diagnostic& diag) {
  const fb::PayloadReference* reference = delegate.payload();
  WICK_CHECK(diag, reference != nullptr, InvalidProgram, "it has no payload");
  const Tables<fb::InlineBytes> inlined = tables_of(program.root_->inline_payloads());
  const bool is_inline = reference->location() == fb::PayloadLocation::Inline;
  WICK_CHECK(diag, is_inline || reference->location() == fb::PayloadLocation::Segment, InvalidProgram,
             "its payload has the unknown location {}", static_cast<int>(reference->location()));
  WICK_TRY(check_index("payload", reference->index(),
                       is_inline ? inlined.size() : tables_of(program.root_->segments()).size(), diag));
  found = is_inline ? inline_blob(program.flatbuffer_, inlined[reference->index()])
                    : segment(program, reference->index());
  return Status::Ok;
}

Status ProgramInternals::stored_data(const Program& program, const fb::Tensor& tensor, Blob& found,
                                     Diagnostic& diag) {
  const fb::Program& root = *program.root_;
  const fb::SegmentPieces* pieces = root.constants();
  if (tensor.placement() != nullptr) {
    const uint64_t index = tensor.extras() != nullptr ? tensor.extras()->state_segment() : 0;
    WICK_TRY(check_index("state segment", static_cast<int64_t>(index),
                         tables_of(root.state_segments()).size(), diag));
    pieces = &tables_of(root.state_segments())[static_cast<size_t>(index)];
  }

  Blob whole;
  uint64_t offset = 0;
  if (tensor.placement() != nullptr || (pieces != nullptr && !span_of(pieces->offsets()).empty())) {
    const Span<const uint64_t> offsets = span_of(pieces->offsets());
    WICK_CHECK(diag, is_aligned(offsets.data(), 8), InvalidProgram, "the table of offsets is misaligned");
    WICK_TRY(check_index("data", tensor.data_index(), offsets.size(), diag));
    WICK_TRY(check_index("segment", pieces->segment(), tables_of(root.segments()).size(), diag));
    whole = segment(program, pieces->segment());
    offset = offsets[tensor.data_index()];
  } else {
    WICK_TRY(check_index("constant", tensor.data_index(), tables_of(root.inline_constants()).size(), diag));
    whole = inline_blob(program.flatbuffer_, tables_of(root.inline_constants())[tensor.data_index()]);
  }
  const uint64_t bytes = nbytes_of(tensor);
  WICK_CHECK(diag, bytes == 0 || fits_within(offset, bytes, whole.bytes.size()), InvalidProgram,
             "its {} bytes at offset {} pass the end of a segment of {}", bytes, offset, whole.bytes.size());
  found = part_of(whole, offset, bytes);
  return Status::Ok;
}

// Exporters before 0.6 give the empty stand-in for None no dim order.
const uint8_t* dim_order_of(const fb::Tensor& tensor) {
  return span_of(tensor.dim_order()).empty() ? kCOrder : tensor.dim_order()->data();
}

}  // namespace wick
