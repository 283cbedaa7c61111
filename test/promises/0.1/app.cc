// Uses what <wick/module.h>, <wick/custom_op.h> and <wick/backend.h> offered in 0.1.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include <wick/backend.h>
#include <wick/custom_op.h>
#include <wick/etdump.h>
#include <wick/module.h>

#include "require.h"

namespace {

using wick::CustomCall;
using wick::DType;
using wick::Module;
using wick::ModuleOptions;
using wick::OwnedTensor;
using wick::Result;
using wick::Status;
using wick::TensorView;
using wick::ValueView;

std::vector<uint8_t> read(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void tensors_and_values() {
  const float numbers[] = {1, 2, 3, 4, 5, 6};
  const uint8_t transposed[] = {1, 0};
  const TensorView view(numbers, {2, 3}, transposed);
  REQUIRE(view.dtype() == wick::dtype_of<float>() && view.numel() == 6 && view.nbytes() == 24);
  REQUIRE(view.data() == numbers && view.dim_order().size() == 2 && view.shape() != wick::Shape({6}));
  REQUIRE(view.shape().rank() == 2 && view.shape()[1] == 3 && view.shape().numel() == 6 &&
          wick::kMaxRank >= 16);
  Result<OwnedTensor> copy = OwnedTensor::copy_of(view);
  REQUIRE(copy.ok() && copy->elements<float>()[1] == 3 && copy->view().data() == copy->data());
  REQUIRE(wick::element_size(DType::BFloat16) == 2 && wick::dtype_name(DType::Int64) == std::string("int64"));
  REQUIRE(ValueView(3).as_int() == 3 && ValueView(0.5).as_double() == 0.5 && ValueView(true).as_bool());
  REQUIRE(ValueView("a").as_string() == "a" && wick::kind_name(ValueView().kind()) == std::string("None"));
}

struct OneAtATime final : wick::ThreadPool {
  size_t size() const override { return 2; }
  void run(Task task, void* context, size_t count) override {
    for (size_t i = 0; i < count; ++i) task(context, 0, i);
  }
};

void loading_and_running() {
  const std::vector<uint8_t> program = read("external_weights_portable.pte");
  const std::vector<uint8_t> weights = read("external_weights_portable.ptd");
  const wick::FileRegion region{open("external_weights_portable.pte", O_RDONLY), 0,
                                static_cast<int64_t>(program.size())};
  OneAtATime pool;
  std::vector<uint8_t> events(1 << 16);
  wick::EtDump dump(events, wick::steady_clock_ns);
  ModuleOptions by_path;
  by_path.data_paths = {"external_weights_portable.ptd"};
  by_path.threads = 1;
  by_path.memory_limit = 1 << 20;
  ModuleOptions in_memory;
  in_memory.data_buffers = {weights};
  in_memory.data_regions = {};
  in_memory.thread_pool = &pool;
  in_memory.optimize = false;
  in_memory.tracer = &dump;

  Result<Module> modules[] = {Module::load("external_weights_portable.pte", by_path),
                              Module::load(region, by_path), Module::from_buffer(program, in_memory)};
  close(region.descriptor);
  const Result<OwnedTensor> zeros = OwnedTensor::zeros(DType::Float32, {2, 8});
  for (Result<Module>& module : modules) {
    REQUIRE(module && module->load_method("forward") && module->method_names()[0] == "forward");
    const Result<wick::MethodInfo> info = module->method_info("forward");
    REQUIRE(info->input_count() == 1 && !info->input(0).dynamic && !info->output(0).unplanned);
    const Result<Module::Outputs> outputs = module->forward({*zeros});
    REQUIRE(outputs && (*outputs)[0].tensor().shape() == info->output(0).declared.tensor().shape());
    const wick::Error error = module->run("absent").error();
    REQUIRE(error.code() == Status::NotFound && !error.message().empty() && !module->cancel());
  }
  wick::Diagnostic diag;
  REQUIRE(modules[2]->thread_count() == 2 && !dump.file().empty() && dump.check_complete(diag) == Status::Ok);

  ModuleOptions strict;
  wick::Limits& most = strict.limits;
  most.methods = most.operators = most.delegates = most.instructions = most.run_instructions = 1;
  most.values = most.list_items = most.list_length = most.rank = 1;
  most.arena_bytes = most.scratch_bytes = most.delegate_bytes = most.optimizer_bytes = 1;
  REQUIRE(Module::from_buffer(program, strict).error().code() == Status::LimitExceeded);
}

void state() {
  ModuleOptions options;
  options.share_state = true;
  Result<Module> module = Module::load("shared_state_portable.pte", options);
  const float twos[] = {2, 2, 2, 2};
  const TensorView input(twos, {2, 2});
  REQUIRE(module && module->run("add", {input}) && module->run("add", {input}));
  REQUIRE((*module->run("mean"))[0].tensor().elements<float>()[0] == 2);
  const std::vector<wick::StateBuffer> buffers = *module->state("add");
  const size_t total = buffers[0].name == "total" ? 0 : 1;
  REQUIRE(module->reset_state("add") && buffers[total].tensor.elements<float>()[0] == 0);
  REQUIRE(module->set_state("add", total, input) && buffers[total].tensor.elements<float>()[0] == 2);
}

Status prepare_copy(CustomCall& call) {
  if (call.size() != 2 || call.list_size(0) != 0 || call.list_item(0, 0).kind() != wick::Kind::None)
    return call.fail(Status::InvalidProgram, "it was given {}", {call[0]});
  call.reserve_scratch(8);
  return call.resize(1, call.tensor(0).shape());
}

Status copy(CustomCall& call) {
  REQUIRE(call.scratch().size() == 8 && call.output_data(1) != nullptr && call.threads() == nullptr);
  std::copy_n(call.tensor(0).elements<float>().begin(), call.output<float>(1).size(),
              call.output<float>(1).begin());
  return Status::Ok;
}

struct Copy final : wick::CustomDelegate {
  size_t input_count() const override { return 1; }
  Status prepare(CustomCall& call) override { return prepare_copy(call); }
  Status run(CustomCall& call) override { return copy(call); }
  void release() override {}
};

Status load_copy(wick::DelegateLoader& loader, wick::CustomDelegate*& loaded) {
  wick::Bytes absent;
  void* memory = nullptr;
  if (loader.payload().empty() || !loader.compile_spec("absent").empty() ||
      loader.find_data("absent", absent) == Status::Ok || loader.allocate(sizeof(Copy), memory) != Status::Ok)
    return loader.fail(Status::InvalidProgram, "the payload is not the fixture's");
  loaded = new (memory) Copy;
  return Status::Ok;
}

void extensions() {
  using wick::Takes;
  static constexpr wick::Op kBlur =
      wick::custom_op<prepare_copy, copy, Takes::Tensor, Takes::Out>("acme::blur.out");
  static constexpr wick::Op kSharpen =
      wick::custom_op<prepare_copy, copy, wick::optional(Takes::Tensor), Takes::Out>("acme::sharpen.out");
  static constexpr wick::Backend kNpu = wick::custom_backend<load_copy>("AcmeNpuBackend");
  [[maybe_unused]] constexpr Takes kOthers[] = {Takes::Int,    Takes::Bool,   Takes::Float,
                                                Takes::Scalar, Takes::String, Takes::Ints,
                                                Takes::Floats, Takes::Bools,  Takes::Tensors};
  ModuleOptions options;
  options.threads = 1;
  options.operators = {&kBlur, &kSharpen};
  options.backends = {&kNpu};
  const float x[] = {1, 2, 3, 4};
  Result<Module> doubles = Module::load("missing_operators.pte", options);
  REQUIRE((*doubles->forward({TensorView(x, {4})}))[0].tensor().elements<float>()[3] == 8);
  Result<Module> copies = Module::load("missing_backend.pte", options);
  REQUIRE((*copies->forward({TensorView(x, {4})}))[0].tensor().elements<float>()[3] == 4);
}

}  // namespace

int main() {
  tensors_and_values();
  loading_and_running();
  state();
  extensions();
}
