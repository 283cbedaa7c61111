#include "test/embed/exact_sizes.h"

#include <algorithm>
#include <cstring>

#include "runtime/message.h"
#include "wick_channels_last.h"
#include "wick_cnn.h"
#include "wick_cnn_int8.h"
#include "wick_cond.h"
#include "wick_external_weights_portable.h"
#include "wick_hostile.h"
#include "wick_linear_dynamic_batch.h"
#include "wick_mlp_half.h"
#include "wick_transformer.h"
#include "wick_two_methods.h"
#include "wick_unplanned_io.h"

namespace wick::test {
namespace {

#define FIXTURE(method, ...) \
  { #method, method::kSpec, method::kArena0Bytes, __VA_ARGS__ }
constexpr EmbeddedFixture kFixtures[] = {
    FIXTURE(wick_channels_last::method_forward, {}),
    FIXTURE(wick_cnn::method_forward, {}),
    FIXTURE(wick_cnn_int8::method_forward, {}),
    FIXTURE(wick_cond::method_forward, {}),
    FIXTURE(wick_external_weights_portable::method_forward, wick_external_weights_portable::kDataFile0),
    FIXTURE(wick_hostile::method_a, {}),
    FIXTURE(wick_hostile::method_a_2, {}),
    FIXTURE(wick_linear_dynamic_batch::method_forward, {}),
    FIXTURE(wick_mlp_half::method_forward, {}),
    FIXTURE(wick_transformer::method_forward, {}),
    FIXTURE(wick_two_methods::method_encode, {}),
    FIXTURE(wick_two_methods::method_decode, {}),
    FIXTURE(wick_unplanned_io::method_forward, {}),
};
#undef FIXTURE

alignas(kAlignment) uint8_t table_room[64 << 10];
alignas(kAlignment) uint8_t arena_room[96 << 10];
alignas(kAlignment) uint8_t scratch_room[32 << 10];
alignas(kAlignment) uint8_t output_room[4 << 10];
alignas(kAlignment) constexpr uint8_t kZeros[16 << 10] = {};

class WatchedScratch final : public Scratch {
 public:
  Span<uint8_t> reserve(size_t bytes) override {
    most_ = std::max(most_, bytes);
    return scratch_room;
  }
  size_t most() const { return most_; }

 private:
  size_t most_ = 0;
};

Status run_on_zeros(Method& method, Diagnostic& diag) {
  const MethodInfo info = method.info();
  for (size_t i = 0; i < info.input_count(); ++i) {
    const TensorView bound = info.input(i).declared.tensor();
    WICK_CHECK(diag, bound.nbytes() <= sizeof(kZeros), OutOfMemory, "input {} is too large for the test", i);
    WICK_TRY(method.set_input(i, TensorView(bound.dtype(), kZeros, bound.shape()), diag));
  }
  if (info.output(0).unplanned) WICK_TRY(method.set_output_buffer(0, output_room, diag));
  return method.execute(diag);
}

// A plain Method knows nothing of the embedded sizes.
Status compare_with_use(const EmbeddedFixture& fixture, MethodConfig config, Diagnostic& diag) {
  const MethodSpec& spec = fixture.spec;
  BufferAllocator tables(table_room);
  WatchedScratch scratch;
  const Span<uint8_t> arenas[] = {arena_room};
  config.operators = spec.operators;
  config.tables = &tables;
  config.arenas = arenas;
  config.scratch = &scratch;
  Program program;
  Method method;
  WICK_TRY(program.load(spec.program, diag));
  WICK_TRY(method.load(program, spec.name, config, diag));
  WICK_TRY(run_on_zeros(method, diag));
  WICK_CHECK(diag, tables.used() == spec.table_bytes && scratch.most() == spec.scratch_bytes, Mismatch,
             "it took {} bytes of tables and {} of scratch, not {} and {}", tables.used(), scratch.most(),
             spec.table_bytes, spec.scratch_bytes);
  return Status::Ok;
}

struct Sizes {
  size_t tables, arena, scratch;
};

Status run_in(const Sizes& sizes, const MethodSpec& spec, const MethodConfig& config, Diagnostic& diag) {
  const Span<uint8_t> arenas[] = {{arena_room, sizes.arena}};
  EmbeddedMethod method;
  WICK_TRY(
      method.load(spec, {{table_room, sizes.tables}, arenas, {scratch_room, sizes.scratch}}, diag, config));
  return run_on_zeros(method, diag);
}

}  // namespace

Span<const EmbeddedFixture> embedded_fixtures() { return kFixtures; }

Status check_exact_sizes(const EmbeddedFixture& fixture, Diagnostic& diag) {
  DataFile data;
  MethodConfig config;
  if (!fixture.data_file.empty()) {
    WICK_TRY(data.load(fixture.data_file, diag));
    config.data_files = {&data, 1};
  }
  WICK_TRY(compare_with_use(fixture, config, diag));

  const Sizes exact{fixture.spec.table_bytes, fixture.arena_bytes, fixture.spec.scratch_bytes};
  WICK_TRY(run_in(exact, fixture.spec, config, diag));
  for (const auto part : {&Sizes::tables, &Sizes::arena, &Sizes::scratch}) {
    if (exact.*part == 0) continue;
    Sizes too_few = exact;
    --(too_few.*part);
    char wanted[64];
    char got[128];
    Diagnostic wanted_diag(wanted);
    Diagnostic got_diag(got);
    WICK_MESSAGE(Replace, wanted_diag, "has {} bytes, but needs {}", too_few.*part, exact.*part);
    const Status status = run_in(too_few, fixture.spec, config, got_diag);
    WICK_CHECK(diag, status == Status::OutOfMemory && std::strstr(got, wanted) != nullptr, Mismatch,
               "one byte too few gave '{}', not '{}'", got_diag.message(), wanted_diag.message());
  }
  return Status::Ok;
}

}  // namespace wick::test
