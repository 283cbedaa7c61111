#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <thread>

#include "test/support/allocations.h"
#include "test/support/fixtures.h"
#include "test/support/must.h"
#include "test/support/program_builder.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ModuleOptions options_of(bool optimize, size_t threads) {
  ModuleOptions options;
  options.optimize = optimize;
  options.threads = threads;
  return options;
}

std::vector<float> floats_of(const ValueView& value) {
  const Span<const float> elements = value.tensor().elements<float>();
  return {elements.begin(), elements.end()};
}

// Each test runs as exported on one thread, and with the default options.
class EachWay : public testing::TestWithParam<bool> {
 protected:
  static ModuleOptions options() { return GetParam() ? options_of(false, 1) : ModuleOptions(); }
};
INSTANTIATE_TEST_SUITE_P(Module, EachWay, testing::Bool(),
                         [](const auto& way) { return way.param ? "AsIs" : "Default"; });

TEST_P(EachWay, GivesPyTorchsResultsForEveryFixture) {
  for (const Fixture& fixture : all_fixtures()) {
    Result<Module> module = fixture.load(options());
    EXPECT_EQ(module ? fixture.check(*module) : module.error().message(), "") << fixture.name;
  }
}

TEST(Module, GivesPyTorchsResultsForEveryFixtureThatNeedsTheDefaults) {
  for (const Fixture& fixture : default_only_fixtures()) {
    Result<Module> module = fixture.load();
    EXPECT_EQ(module ? fixture.check(*module) : module.error().message(), "") << fixture.name;
  }
}

TEST_P(EachWay, AWarmRunAllocatesNothing) {
  for (const Fixture& fixture : all_fixtures()) {
    const size_t before_loading = allocations().count;
    Module module = must(fixture.load(options()));
    ASSERT_GT(allocations().count, before_loading) << "allocations are not being counted";
    for (const FixtureCase& c : fixture.cases) {
      const bool first_ran = module.run(c.method, c.inputs).ok();
      const size_t before = allocations().count;
      const bool rest_ran = module.run(c.method, c.inputs).ok() && module.run(c.method, c.inputs).ok();
      EXPECT_EQ(allocations().count, before) << fixture.name;
      EXPECT_TRUE(first_ran && rest_ran) << fixture.name;
    }
  }
}

TEST_P(EachWay, RunsCorrectlyAfterEachKindOfFailedCall) {
  static const float kZeros[1024] = {};
  static const int64_t kIndices[64] = {0, 10, 3};
  static const int64_t kPosition = 6;
  static const uint8_t kRepeated[] = {0, 0};
  const auto f32 = [](const Shape& shape) { return TensorView(kZeros, shape); };
  const struct {
    const char* fixture;  // Both exports of it, unless it names one.
    std::vector<ValueView> inputs;
    const char* error;
    const char* method = "forward";
  } cases[] = {
      {"mlp", {}, "no method 'backward'", "backward"},
      {"mlp", {}, "takes 1 input, but was given 0"},
      {"mlp", {3}, "is of kind Int, but the model takes Tensor"},
      {"mlp", {TensorView(kIndices, {2, 8})}, "has dtype int64, but the model takes float32"},
      {"mlp", {f32({8})}, "has rank 1"},
      {"mlp", {f32({3, 8})}, "size 3 in dimension 0, but the model was exported with the static size 2"},
      {"mlp", {TensorView(DType::Float32, nullptr, {2, 8})}, "but no data"},
      {"mlp", {TensorView(kZeros, {2, 8}, kRepeated)}, "has a dim order that does not"},
      {"unplanned_io", {f32({2, 9})}, "size 9 in dimension 1"},
      {"linear_dynamic_batch", {f32({-1, 8})}, "negative size -1"},
      {"linear_dynamic_batch", {f32({17, 8})}, "exported for at most 16"},
      {"linear_dynamic_batch", {f32({2, 4})}, "Input 0 has shape [2, 4], and its bound is [16, 8]"},
      {"conv_huge_bound", {f32({1, 3, 2, 2})}, "Input 0 has shape [1, 3, 2, 2]"},
      {"conv_huge_bound", {f32({1, 2, 8, 8})}, "Input 0 has shape [1, 2, 8, 8]"},
      {"conv1d_int8_dynamic_batch", {f32({2, 2, 2})}, "Input 0 has shape [2, 2, 2]"},
      {"transformer", {TensorView(kIndices, {1, 33})}, "size 33 in dimension 1"},
      {"kv_cache", {f32({1, 4}), TensorView(&kPosition, {1})}, "index 6"},
      {"embedding_portable", {TensorView(kIndices, {3})}, "index 10"},
      {"scalar_inputs_portable",
       {f32({4}), 4, 0.5, true},
       "input 1 of 'forward' is 4, but the export fixed it at 3"},
      {"scalar_inputs_portable", {f32({4}), 3, 0.25, true}, "is 0.25, but the export fixed it at 0.5"},
      {"scalar_inputs_portable", {f32({4}), 3, 0.50005, true}, "but the export fixed it at 0.5"},
      {"scalar_inputs_portable", {f32({4}), 3, 0.5, false}, "is false, but the export fixed it at true"},
  };
  for (const auto& c : cases) {
    const std::string stem = c.fixture;
    using Names = std::vector<std::string>;
    const bool names_one = stem.find("_portable") != std::string::npos;
    for (const std::string& name : names_one ? Names{stem} : Names{stem + "_portable", stem + "_xnnpack"}) {
      Module module = must(fixture(name).load(options()));
      for (const FixtureCase& good : fixture(name).cases) {
        EXPECT_THAT(module.run(c.method, c.inputs).error().message(), HasSubstr(c.error)) << name;
        EXPECT_EQ(good.check(module), "") << name << " after: " << c.error;
      }
    }
  }
}

TEST_P(EachWay, LoadsFromBuffersAtAnyAlignment) {
  for (const char* name : {"cnn_xnnpack", "external_weights_portable", "external_weights_xnnpack"}) {
    for (const size_t shift : {0, 1, 8}) {
      std::vector<Buffer> files;
      const auto read_shifted = [&](const std::string& path) {
        Buffer& file = files.emplace_back(read_file(path));
        file.insert(file.begin(), shift, 0);
        return Bytes(file.data() + shift, file.size() - shift);
      };
      ModuleOptions chosen = options();
      for (const std::string& path : fixture(name).data_paths)
        chosen.data_buffers.push_back(read_shifted(path));
      Module module = must(Module::from_buffer(read_shifted(fixture(name).path), chosen));
      EXPECT_EQ(fixture(name).check(module), "");
    }
  }
}

// The file that `address` is mapped from, as Linux names it.
std::string mapped_file_at(const void* address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    void* start = nullptr;
    void* end = nullptr;
    if (std::sscanf(line.c_str(), "%p-%p", &start, &end) == 2 && address >= start && address < end)
      return line;
  }
  return "";
}

// Opens a new file that has `contents` at `offset`, between other bytes.
FileRegion pack(const TemporaryFolder& folder, const std::string& name, const Buffer& contents,
                size_t offset) {
  Buffer package(offset + contents.size() + 3, 0xA5);
  std::copy(contents.begin(), contents.end(), &package[offset]);
  return {open(folder.write(name, package).c_str(), O_RDONLY), static_cast<int64_t>(offset),
          static_cast<int64_t>(contents.size())};
}

TEST_P(EachWay, LoadsFromRegionsWhoseDescriptorsAreThenClosed) {
  for (const char* name : {"cnn_xnnpack", "external_weights_portable", "external_weights_xnnpack"}) {
    for (const size_t offset : {0, 1, 4, 4096, 16384 + 16, 65536 + 4092}) {
      const TemporaryFolder folder;
      const FileRegion program = pack(folder, "program", read_file(fixture(name).path), offset);
      ModuleOptions chosen = options();
      for (const std::string& path : fixture(name).data_paths)
        chosen.data_regions.push_back(pack(folder, "data", read_file(path), offset));
      Module module = must(Module::load(program, chosen));
      EXPECT_EQ(lseek(program.descriptor, 0, SEEK_CUR), 0);
      EXPECT_EQ(close(program.descriptor), 0);
      for (const FileRegion& data : chosen.data_regions) EXPECT_EQ(close(data.descriptor), 0);
      EXPECT_EQ(fixture(name).check(module), "") << "at offset " << offset;
    }
  }
}

#ifdef __linux__
TEST(Module, MapsARegionOnlyIfItIsAligned) {
  ProgramBuilder p;
  p.output(p.constant(std::vector<float>{1, 2}));
  for (const size_t offset : {4112, 4116, 4118}) {
    const TemporaryFolder folder;
    const FileRegion region = pack(folder, "app.apk", p.build(), offset);
    Module module = must(Module::load(region));
    close(region.descriptor);
    const ValueView weights = must(module.forward())[0];
    EXPECT_THAT(floats_of(weights), ElementsAre(1, 2));
    EXPECT_EQ(mapped_file_at(weights.tensor().data()).find("app.apk") != std::string::npos, offset % 4 == 0);
  }
}
#endif

TEST(Module, RefusesABadRegion) {
  const TemporaryFolder folder;
  const int file = open(folder.write("file", Buffer(100)).c_str(), O_RDONLY);
  const int write_only = open(folder.path("file").c_str(), O_WRONLY);
  const int directory = open(folder.path().c_str(), O_RDONLY);
  const std::pair<FileRegion, const char*> cases[] = {
      {{-1, 0, 8}, "cannot read file descriptor -1: it is not open for reading"},
      {{write_only, 0, 8}, "it is not open for reading"},
      {{directory, 0, 8}, "it is not a regular file"},
      {{file, 16, 85}, "85 bytes at offset 16 are not a part of its 100 bytes"},
      {{file, -16, 8}, "8 bytes at offset -16 are not"},
      {{file, 0, 0}, "0 bytes at offset 0 are not"},
      {{file, 0, -1}, "-1 bytes at offset 0 are not"},
      {{file, INT64_MAX, INT64_MAX}, "are not a part"},
  };
  for (const auto& [region, error] : cases) {
    EXPECT_THAT(Module::load(region).error().message(), HasSubstr(error));
    ModuleOptions options;
    options.data_regions = {region};
    EXPECT_THAT(Module::load(fixture("mlp_portable").path, options).error().message(),
                testing::AllOf(HasSubstr("data region 0: "), HasSubstr(error)));
  }
  EXPECT_EQ(Module::load(FileRegion{file, 16, 84}).error().code(), Status::InvalidProgram);
  for (const int descriptor : {file, write_only, directory}) close(descriptor);
}

TEST_P(EachWay, DoesNotCopyWeights) {
  constexpr size_t kCount = 1 << 18;
  const Buffer data = build_data_file("w", {kCount}, bytes_of(std::vector<float>(kCount, 2)));
  ProgramBuilder p;
  p.output(p.constant(std::vector<float>(kCount, 1)));
  p[p.output(p.unplanned({kCount}))].text = "w";
  const Buffer file = p.build();
  const TemporaryFolder folder;
  const std::string path = folder.write("model.pte", file);
  ModuleOptions in_memory = options();
  in_memory.data_buffers = {data};
  ModuleOptions on_disk = options();
  on_disk.data_paths = {folder.write("weights.ptd", data)};

  const size_t before = allocations().bytes;
  Module borrowing = must(Module::from_buffer(file, in_memory));
  Module mapping = must(Module::load(path, on_disk));
  const Module::Outputs borrowed = must(borrowing.forward());
  const Module::Outputs mapped = must(mapping.forward());
  EXPECT_LT(allocations().bytes - before, kCount * sizeof(float) / 2);

  EXPECT_EQ(borrowed[0].tensor().data(), &*(file.end() - kCount * sizeof(float)));
  EXPECT_EQ(borrowed[1].tensor().data(), &*(data.end() - kCount * sizeof(float)));
  EXPECT_EQ(floats_of(mapped[1]), std::vector<float>(kCount, 2));
#ifdef __linux__
  EXPECT_THAT(mapped_file_at(mapped[0].tensor().data()), HasSubstr("model.pte"));
  EXPECT_THAT(mapped_file_at(mapped[1].tensor().data()), HasSubstr("weights.ptd"));
#endif
}

TEST_P(EachWay, TakesInputsInAnyDimOrder) {
  for (const char* name : {"mlp_portable", "unplanned_io_xnnpack"}) {
    const FixtureCase& c = fixture(name).cases[0];
    const uint8_t column_major[] = {1, 0};
    float columns[16];
    for (size_t i = 0; i < 16; ++i) columns[i] = floats_of(c.inputs[0])[i % 2 * 8 + i / 2];
    Module module = must(fixture(name).load(options()));
    EXPECT_EQ(c.difference(must(module.forward({TensorView(columns, {2, 8}, column_major)}))), "");
  }
}

TEST_P(EachWay, OutputsMayBeTheNextInputs) {
  ProgramBuilder p;
  p.outputs = {p.input(p.planned({1})), p.input(p.planned({1}))};
  const Buffer file = p.build();
  Module module = must(Module::from_buffer(file, options()));
  const float numbers[] = {1, 2};
  Module::Outputs outputs = must(module.forward({TensorView(numbers, {1}), TensorView(numbers + 1, {1})}));
  outputs = must(module.forward({outputs[1], outputs[0]}));
  outputs = must(module.forward(outputs));
  EXPECT_THAT(floats_of(outputs[0]), ElementsAre(2));
  EXPECT_THAT(floats_of(outputs[1]), ElementsAre(1));
}

TEST_P(EachWay, ModulesRunSideBySide) {
  const Fixture& model = fixture("transformer_xnnpack");
  const auto work = [&](std::string& problems) {
    Module module = must(model.load(options()));
    for (int i = 0; i < 5; ++i) problems += model.check(module);
  };
  std::string problems[2];
  std::thread other(work, std::ref(problems[0]));
  work(problems[1]);
  other.join();
  EXPECT_THAT(problems, ElementsAre("", ""));
}

TEST(Module, LoadsABundleAPipeAndAFileThatIsThenRemoved) {
  const Fixture& mlp = fixture("mlp_xnnpack");
  Module bundled = must(Module::load(fixture_path("mlp_xnnpack.bpte")));
  EXPECT_EQ(mlp.check(bundled), "");

  const TemporaryFolder folder;
  Buffer file = read_file(mlp.path);
  Module removed = must(Module::load(folder.write("model", file)));
  ASSERT_EQ(std::remove(folder.path("model").c_str()), 0);
  EXPECT_EQ(mlp.check(removed), "");

  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), 0600), 0);
  file.resize(200'000);  // More than one read.
  std::thread writer([&] { folder.write("pipe", file); });
  Result<Module> piped = Module::load(folder.path("pipe"));
  writer.join();
  EXPECT_EQ(piped ? mlp.check(*piped) : piped.error().message(), "");
}

TEST(Module, GivesACodeForEachFailureToLoad) {
  const auto code = [](const std::string& name, const ModuleOptions& options = {}) {
    Result<Module> module = Module::load(fixture_path(name), options);
    return module ? module->load_method("forward").error().code() : module.error().code();
  };
  EXPECT_EQ(code("absent.pte"), Status::NotFound);
  EXPECT_EQ(code("cases"), Status::IoError);
  EXPECT_EQ(code("manifest.txt"), Status::InvalidProgram);
  EXPECT_EQ(code("two_methods_portable.pte"), Status::NotFound);
  EXPECT_EQ(code("external_weights_xnnpack.pte"), Status::NotFound);
  EXPECT_EQ(code("missing_operators.pte"), Status::Unsupported);
  EXPECT_EQ(code("missing_backend.pte"), Status::Unsupported);
  EXPECT_EQ(code("mlp_portable.pte", options_of(true, 257)), Status::InvalidArgument);
  EXPECT_EQ(Module::from_buffer({nullptr, 8}).error().code(), Status::InvalidArgument);

  ProgramBuilder p;
  p.arena_sizes[1] = INT64_MAX;
  const Buffer file = p.build();
  ModuleOptions unlimited = options_of(false, 1);
  unlimited.limits.arena_bytes = UINT64_MAX;
  EXPECT_THAT(must(Module::from_buffer(file, unlimited)).forward().error().message(),
              HasSubstr("arena 0 of 'forward' needs 9223372036854775807 bytes"));
}

TEST(Module, DescribesItsMethodsAndSurvivesAMove) {
  const Module methods = must(fixture("two_methods_portable").load());
  EXPECT_THAT(methods.method_names(), testing::IsSupersetOf({"encode", "decode", "get_eos_ids"}));
  EXPECT_EQ(must(methods.method_info("get_eos_ids")).output_count(), 2);

  const Fixture& model = fixture("transformer_portable");
  Module module = must(model.load(options_of(true, 3)));
  EXPECT_EQ(module.thread_count(), 3);
  const ValueInfo tokens = must(module.method_info("forward")).input(0);
  EXPECT_TRUE(tokens.dynamic);
  EXPECT_EQ(tokens.declared.tensor().dtype(), DType::Int64);
  EXPECT_EQ(tokens.declared.tensor().shape(), Shape({1, 32}));

  const Module::Outputs outputs = must(module.forward(model.cases[0].inputs));
  Module moved = std::move(module);
  EXPECT_EQ(model.cases[0].difference(outputs), "");
  EXPECT_EQ(model.check(moved), "");
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_EQ(module.forward().error().message(), "this object has been moved from");
}

struct AppPool final : ThreadPool {
  size_t size() const override { return 2; }
  void run(Task task, void* context, size_t count) override {
    for (size_t i = 0; i < count; ++i) task(context, i % 2, i);
  }
  void rest() override { on_rest(); }
  std::function<void()> on_rest;
};

TEST(Module, UsesTheAppsThreadsAndRefusesAnOverlappingCall) {
  AppPool pool;
  ModuleOptions options;
  options.thread_pool = &pool;
  Module module = must(fixture("cnn_xnnpack").load(options));
  EXPECT_EQ(module.thread_count(), 2);
  std::string overlapping;
  pool.on_rest = [&] { overlapping = module.forward().error().message(); };
  EXPECT_EQ(fixture("cnn_xnnpack").check(module), "");
  EXPECT_THAT(overlapping, HasSubstr("takes one at a time"));
}

TEST(OwnedTensor, IsZerosOrACopyInCOrder) {
  OwnedTensor zeros = must(OwnedTensor::zeros(DType::Float32, {3}));
  zeros.elements<float>()[1] = 5;
  EXPECT_THAT(floats_of(zeros), ElementsAre(0, 5, 0));
  EXPECT_TRUE(zeros.elements<int32_t>().empty());

  const float columns[] = {1, 4, 2, 5, 3, 6};
  const uint8_t order[] = {1, 0};
  EXPECT_THAT(floats_of(must(OwnedTensor::copy_of({columns, {2, 3}, order}))), ElementsAre(1, 2, 3, 4, 5, 6));

  EXPECT_EQ(OwnedTensor::zeros(DType::Float32, {-1}).error().code(), Status::InvalidArgument);
  EXPECT_EQ(OwnedTensor::zeros(static_cast<DType>(19), {1}).error().code(), Status::InvalidArgument);
  EXPECT_EQ(OwnedTensor::zeros(DType::Float64, {INT64_MAX / 2}).error().code(), Status::OutOfMemory);
  EXPECT_EQ(OwnedTensor::copy_of({DType::Float32, nullptr, {1}}).error().code(), Status::InvalidArgument);
}

// The other tests lean on this comparison, so it has to be able to fail.
TEST(Fixtures, NoticeAWrongResult) {
  const std::vector<FixtureCase>& cases = fixture("mlp_portable").cases;
  const ValueView other[] = {cases[1].outputs[0]};
  EXPECT_THAT(cases[0].difference(other), HasSubstr("output 0: element 0 is"));
  EXPECT_THAT(cases[0].difference(cases[0].inputs), HasSubstr("float32 [2, 8] should be float32 [2, 4]"));
  EXPECT_THAT(cases[0].difference({}), HasSubstr("0 outputs, not 1"));
}

}  // namespace
}  // namespace wick::test
