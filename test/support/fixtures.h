// The exported models in test/fixtures, and PyTorch's results for them:
//
//   for (const Fixture& fixture : all_fixtures()) {
//     Result<Module> module = fixture.load(options);
//     ASSERT_TRUE(module) << module.error().message();
//     EXPECT_EQ(fixture.check(*module), "") << fixture.name;
//   }
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <wick/module.h>

namespace wick::test {

/// From the project's root, where tests run.
inline std::string fixture_path(const std::string& name) { return "test/fixtures/" + name; }

/// One line of the manifest.
struct FixtureCase {
  std::string method;
  double rtol = 0;
  double atol = 0;
  /// As `wick run` takes them: paths and literals.
  std::vector<std::string> input_words;
  std::vector<ValueView> inputs;
  /// A scalar is a 0-d tensor.
  std::vector<TensorView> outputs;

  /// The first difference from PyTorch's outputs in words, or nothing. Tensors are in C order.
  std::string difference(Span<const ValueView> got) const;
  /// Runs the case, and gives the error or the difference.
  std::string check(Session& session) const;
};

/// A program and its cases. They must run in order, as state carries over.
struct Fixture {
  std::string name;  ///< Without the extension, such as "mlp_xnnpack".
  std::string path;
  std::vector<std::string> data_paths;
  std::vector<FixtureCase> cases;

  /// The buffers that each of its methods keeps from run to run.
  size_t state_count() const;
  /// Adds the data files to `options`.
  Result<Module> load(ModuleOptions options = {}) const;
  /// Runs the cases, and gives the first error or difference.
  std::string check(Session& session) const;
};

/// The manifest, read once. Like the rest, it throws if a file is missing or damaged.
const std::vector<Fixture>& all_fixtures();
/// Not among those: the programs that give PyTorch's result with the default options, but not as they are.
const std::vector<Fixture>& default_only_fixtures();
/// Nor are the int8 layers that `wick embed` compiles.
const std::vector<Fixture>& compiled_fixtures();
/// One of all_fixtures(), or of those in sessions/.
const Fixture& fixture(std::string_view name);

OwnedTensor load_npy(const std::string& path);

}  // namespace wick::test
