// Runs every fixture, and then loads assets through the C API.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include <wick/wick.h>

#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::test {
namespace {

struct Asset {
  std::string package;  // Empty if the asset is compressed.
  off64_t offset = 0;
  off64_t length = 0;
};

// Calls the C API as the Kotlin library does. Gives the error, or the difference from PyTorch.
std::string run_app(const Asset& asset, const FixtureCase& c) {
  const int descriptor = open64(asset.package.c_str(), O_RDONLY);
  wick_model* model = nullptr;
  const wick_status loaded = wick_model_load_region(descriptor, asset.offset, asset.length, nullptr, &model);
  close(descriptor);
  if (loaded != WICK_OK) return wick_error_message();
  wick_session* session = nullptr;
  const wick_status started = wick_session_create(model, 1, &session);
  wick_model_free(model);
  if (started != WICK_OK) return wick_error_message();
  const std::unique_ptr<wick_session, decltype(&wick_session_free)> owner(session, wick_session_free);

  const TensorView& pixels = c.inputs[0].tensor();
  const std::vector<int64_t> sizes(pixels.shape().begin(), pixels.shape().end());
  wick_value input{};
  input.kind = WICK_KIND_TENSOR;
  input.tensor = {pixels.data(), pixels.nbytes(), sizes.data(), nullptr, static_cast<int32_t>(sizes.size()),
                  WICK_FLOAT32};
  const wick_value* results = nullptr;
  size_t count = 0;
  if (wick_session_run(session, "forward", &input, 1, &results, &count) != WICK_OK)
    return wick_error_message();
  if (results[0].tensor.bytes != c.outputs[0].numel() * sizeof(float))
    return "the result has the wrong length";
  const ValueView outputs[] = {
      TensorView(static_cast<const float*>(results[0].tensor.data), c.outputs[0].shape())};
  return c.difference(outputs);
}

// A sparse file with the model at `offset`.
Asset pack(const std::string& package, const Buffer& model, off64_t offset) {
  std::FILE* file = fopen64(package.c_str(), "wb");
  fseeko64(file, offset, SEEK_SET);
  std::fwrite(model.data(), 1, model.size(), file);
  std::fclose(file);
  return {package, offset, static_cast<off64_t>(model.size())};
}

// qemu 7.2 cuts the offset of a 32-bit process's mapping to 32 bits.
bool system_maps(const Asset& asset, const Buffer& model) {
  if (asset.offset % 4 != 0) return true;  // wick reads it.
  const auto skipped = static_cast<size_t>(asset.offset % sysconf(_SC_PAGESIZE));
  const size_t size = skipped + model.size();
  const int file = open64(asset.package.c_str(), O_RDONLY);
  void* mapped = mmap64(nullptr, size, PROT_READ, MAP_PRIVATE, file, asset.offset - skipped);
  close(file);
  if (mapped == MAP_FAILED) return true;  // wick then reads it.
  const bool is_right = std::equal(model.begin(), model.end(), static_cast<const uint8_t*>(mapped) + skipped);
  munmap(mapped, size);
  return is_right;
}

class Checks {
 public:
  /// An empty `error` stands for success.
  void expect(const std::string& name, const std::string& got, const std::string& error = "") {
    ++count_;
    if (error.empty() ? got.empty() : got.find(error) != std::string::npos) return;
    ++failures_;
    std::printf("FAILED %s: %s\n", name.c_str(), got.empty() ? "it succeeded" : got.c_str());
  }

  int finish() const {
    std::printf("%d of %d checks passed.\n", count_ - failures_, count_);
    return failures_ == 0 ? 0 : 1;
  }

 private:
  int count_ = 0;
  int failures_ = 0;
};

void check_fixtures(Checks& checks) {
  for (const Fixture& fixture : all_fixtures()) {
    for (const bool optimize : {false, true}) {
      ModuleOptions options;
      options.optimize = optimize;
      options.threads = optimize ? 2 : 1;
      Result<Module> module = fixture.load(options);
      // As they were exported, these need more than a 32-bit process has addresses for.
      const bool is_too_large = !optimize && (fixture.name.rfind("costs/causal_masks", 0) == 0 ||
                                              fixture.name.rfind("costs/finite_masks", 0) == 0);
      checks.expect(fixture.name + (optimize ? "" : ", as is"),
                    module ? fixture.check(*module) : module.error().message(),
                    is_too_large ? "which the system would not reserve" : "");
    }
  }
  for (const Fixture& fixture : default_only_fixtures()) {
    Result<Module> module = fixture.load();
    checks.expect(fixture.name, module ? fixture.check(*module) : module.error().message());
  }
}

// Where an APK may put them.
void check_fixtures_at_offset_4(Checks& checks) {
  const TemporaryFolder folder;
  for (const Fixture& fixture : all_fixtures()) {
    const Asset asset = pack(folder.path("app.apk"), read_file(fixture.path), 4);
    const int descriptor = open64(asset.package.c_str(), O_RDONLY);
    ModuleOptions options;
    options.data_paths = fixture.data_paths;
    Result<Module> module = Module::load(FileRegion{descriptor, asset.offset, asset.length}, options);
    close(descriptor);
    checks.expect(fixture.name + ", at offset 4", module ? fixture.check(*module) : module.error().message());
  }
}

void check_app(Checks& checks) {
  const TemporaryFolder folder;
  const Fixture& cnn = fixture("cnn_portable");
  for (const off64_t offset :
       {off64_t{4100}, off64_t{4112}, off64_t{3} << 30, (off64_t{5} << 30) + 2, off64_t{5} << 30}) {
    const Asset asset = pack(folder.path("app.apk"), read_file(cnn.path), offset);
    if (!system_maps(asset, read_file(cnn.path))) {
      std::printf("NOT RUN an asset at %lld: mmap64() itself gives other bytes here\n",
                  static_cast<long long>(offset));
      continue;
    }
    checks.expect("an asset at " + std::to_string(offset), run_app(asset, cnn.cases[0]));
  }
  checks.expect("a compressed asset", run_app({}, cnn.cases[0]), "only if it is not compressed");
  for (const off64_t offset : {0, 4}) {
    const Asset huge{folder.path("app.apk"), offset, (off64_t{1} << 32) + 4096};
    checks.expect("an asset of 4 GiB", run_app(huge, cnn.cases[0]), "4294971392 bytes");
  }
}

}  // namespace
}  // namespace wick::test

int main() {
  wick::test::Checks checks;
  wick::test::check_fixtures(checks);
  wick::test::check_fixtures_at_offset_4(checks);
  wick::test::check_app(checks);
  return checks.finish();
}
