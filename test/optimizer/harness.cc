#include "test/optimizer/harness.h"

#include <cmath>
#include <cstdlib>

#include <wick/module.h>

#include "backends/xnnpack/payload/kinds.h"
#include "optimizer/emit/writer.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::test {
namespace {

testing::AssertionResult are_close(const TensorView& got, const TensorView& want, double tolerance) {
  if (got.shape() != want.shape() || got.dtype() != DType::Float32)
    return testing::AssertionFailure() << "the shape or dtype differs";
  double largest = 1;
  for (const float element : want.elements<float>()) largest = std::max<double>(largest, std::abs(element));
  for (size_t i = 0; i < want.numel(); ++i) {
    if (std::abs(got.elements<float>()[i] - want.elements<float>()[i]) <= tolerance * largest) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << got.elements<float>()[i] << ", not " << want.elements<float>()[i];
  }
  return testing::AssertionSuccess();
}

std::string short_name(const opt::Node& node) {
  const std::string name = node.name();
  const size_t start = name.rfind(':') + 1;
  return name.substr(start, name.find('.') - start);
}

}  // namespace

File read_fixture(const std::string& name) { return read_file(fixture_path(name)); }

std::string check_as_is(const Fixture& fixture, const File& file) {
  ModuleOptions options;
  options.optimize = false;
  options.data_paths = fixture.data_paths;
  Result<Module> module = Module::from_buffer(file, options);
  return module ? fixture.check(*module) : module.error().message();
}

File file_of(const Program& source, const std::vector<const opt::Graph*>& methods) {
  const opt::ProgramImage image = opt::write_program(source, methods, opt::Destination::File);
  const opt::FileParts file(image);
  File bytes;
  for (const Bytes& part : file.parts()) bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

// The standard's distributions differ between libraries, and the tests should not.
std::vector<float> random_floats(std::mt19937& random, size_t count, float low, float high) {
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(random() >> 8) * 0x1p-24F;
  return values;
}

ProgramFile::ProgramFile(File file) : bytes(std::move(file)) {
  char text[1024];
  Diagnostic diag(text);
  EXPECT_EQ(program.load(bytes, diag), Status::Ok) << text;
}

uint32_t seed_count(uint32_t usual) {
  const char* asked = std::getenv("WICK_TEST_SEEDS");
  return asked != nullptr ? static_cast<uint32_t>(std::stoul(asked)) : usual;
}

opt::Options for_target(const opt::Target& target) {
  opt::Options options;
  options.target = target;
  return options;
}

opt::Options as_at_load() { return for_target(opt::Target::this_host()); }

opt::Options fused() { return for_target(opt::Target::any_host()); }

opt::Options portable() { return for_target(opt::Target::firmware()); }

opt::Options for_executorch() { return for_target(opt::Target::executorch()); }

void Optimized::run(const opt::Options& options, const std::vector<opt::Pass>* passes) {
  char text[1024];
  Diagnostic diag(text);
  opt::Workshop workshop(options, diag);
  for (size_t i = 0; i < source.program.method_count() && status == Status::Ok; ++i) {
    const MethodInfo method = source.program.method(i);
    status = passes != nullptr
                 ? opt::optimize(source.program, method, *passes, workshop, methods.emplace_back())
                 : opt::optimize(source.program, method, workshop, methods.emplace_back());
    message += status == Status::Ok ? methods.back().left_because : text;
  }
}

std::string Optimized::outline() const {
  if (!message.empty()) return message;
  std::string text;
  for (const opt::Node& node : graph().nodes) {
    if (node.is_free()) continue;
    text += text.empty() ? "" : " ";
    if (node.subgraph == nullptr) {
      text += short_name(node);
      continue;
    }
    const char* separator = "[";
    for (const xnn::Node& inner : node.subgraph->nodes)
      text += std::exchange(separator, ", ") + std::string(xnn::info_of(inner.kind).name);
    text += "]";
  }
  return text;
}

File Optimized::file() const {
  if (status != Status::Ok) return {};
  std::vector<const opt::Graph*> graphs;
  graphs.reserve(methods.size());
  for (const opt::OptimizedMethod& method : methods) graphs.push_back(&method.graph);
  return file_of(source.program, graphs);
}

testing::AssertionResult runs_alike(const File& reference, const File& subject,
                                    const std::vector<InputShapes>& runs, double tolerance, size_t threads) {
  ModuleOptions options;
  options.threads = threads;
  Result<Module> tested = Module::from_buffer(subject, options);
  options.threads = 1;
  options.optimize = false;
  Result<Module> trusted = Module::from_buffer(reference, options);
  if (!tested || !trusted)
    return testing::AssertionFailure() << tested.error().message() << trusted.error().message();

  std::mt19937 random(7);
  for (size_t run = 0; run < runs.size(); ++run) {
    std::vector<std::vector<float>> data;
    std::vector<ValueView> inputs;
    for (const Shape& shape : runs[run]) {
      inputs.emplace_back(TensorView(
          data.emplace_back(random_floats(random, static_cast<size_t>(shape.numel()), -1, 1)).data(), shape));
    }
    const Result<Module::Outputs> want = trusted->forward(inputs);
    if (!want)
      return testing::AssertionFailure() << "run " << run << " fails as it is: " << want.error().message();
    const Result<Module::Outputs> got = tested->forward(inputs);
    if (!got) return testing::AssertionFailure() << "run " << run << " fails: " << got.error().message();
    for (size_t i = 0; i < want->size(); ++i) {
      testing::AssertionResult close = are_close((*got)[i].tensor(), (*want)[i].tensor(), tolerance);
      if (!close) return close << " in output " << i << " of run " << run;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace wick::test
