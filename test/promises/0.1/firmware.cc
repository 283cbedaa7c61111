// Uses what wick::core and wick_embed() offered in 0.1.
#include <wick/bundle.h>
#include <wick/method.h>
#include <wick/operators.h>
#include <wick/tracer.h>

#include "require.h"
#include "wick_cases.h"
#include "wick_digits.h"
#include "wick_external.h"

namespace {

using wick::Status;

char message[256];
wick::Diagnostic diag(message);

struct Counter final : wick::Tracer {
  uint64_t now() override { return 0; }
  void record(const wick::TraceEvent& event) override {
    runs += event.type == wick::TraceEvent::Type::Run ? 1 : 0;
  }
  void record_value(const wick::TraceEvent& /*event*/, Role /*role*/,
                    const wick::ValueView& /*value*/) override {}
  size_t runs = 0;
};

void embedded() {
  namespace forward = wick_digits::method_forward;
  static forward::Memory memory;
  Counter counter;
  wick::MethodConfig config;
  config.tracer = &counter;
  wick::EmbeddedMethod method;
  REQUIRE(forward::load(method, memory, diag, config) == Status::Ok);
  wick::Bundle bundle;
  REQUIRE(bundle.load(wick_cases::kFile, diag) == Status::Ok && bundle.suite_count() == 1);
  const wick::TestSuite suite = bundle.suite(0);
  REQUIRE(suite.method_name() == "forward" && bundle.program().size() == wick_cases::kProgram.size());
  for (size_t i = 0; i < suite.case_count(); ++i)
    REQUIRE(suite.test_case(i).run(method, wick::Tolerance(), diag) == Status::Ok);
  REQUIRE(counter.runs > 0 && counter.runs == suite.case_count());

  static_assert(sizeof(memory) >= forward::kArena0Bytes + forward::kTableBytes + forward::kScratchBytes);
  REQUIRE(method.load(forward::kSpec, wick::MethodMemory(), diag) == Status::OutOfMemory);
}

void by_hand() {
  alignas(wick::kAlignment) static uint8_t tables[1 << 16];
  alignas(wick::kAlignment) static uint8_t arena[1 << 16];
  alignas(wick::kAlignment) static uint8_t scratch[1 << 16];
  wick::Program program;
  wick::DataFile data[1];
  wick::MethodInfo info;
  REQUIRE(program.load(wick_external::kProgram, wick::Limits(), diag) == Status::Ok);
  REQUIRE(program.load(wick_external::kProgram, diag) == Status::Ok && program.method_count() == 1);
  REQUIRE(data[0].load(wick_external::kDataFile0, diag) == Status::Ok);
  REQUIRE(program.find_method(program.method(0).name(), info, diag) == Status::Ok);
  REQUIRE(info.arena_count() == 1 && info.arena_bytes(0) <= sizeof(arena) && info.output_count() == 1);

  wick::BufferAllocator table_memory(tables);
  wick::BufferScratch scratch_memory(scratch);
  const wick::Span<uint8_t> arenas[] = {arena};
  std::atomic<bool> cancelled{true};
  wick::MethodConfig config;
  config.operators = wick::all_operators();
  config.data_files = data;
  config.tables = &table_memory;
  config.arenas = arenas;
  config.arenas_are_zeroed = true;
  config.scratch = &scratch_memory;
  config.cancelled = &cancelled;
  wick::Method method;
  REQUIRE(method.load(program, "forward", config, diag) == Status::Ok && method.is_loaded());
  REQUIRE(table_memory.used() > 0 && method.info().input_count() == 1);

  const float zeros[16] = {};
  for (const Status expected : {Status::Cancelled, Status::Ok}) {
    REQUIRE(method.set_input(0, wick::TensorView(zeros, {2, 8}), diag) == Status::Ok);
    REQUIRE(method.execute(diag) == expected);
    cancelled = false;
  }
  REQUIRE(method.output(0).tensor().elements<float>().size() == 8);
  REQUIRE(method.set_input_buffer(0, scratch, diag) == Status::InvalidArgument);
  REQUIRE(method.set_output_buffer(0, scratch, diag) == Status::InvalidArgument && diag.message()[0] != '\0');
}

}  // namespace

int main() {
  embedded();
  by_hand();
}
