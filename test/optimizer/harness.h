#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "optimizer/optimizer.h"
#include "test/support/fixtures.h"

namespace wick::test {

using File = std::vector<uint8_t>;

/// From test/fixtures.
/// Runs a file in the place of a fixture's, and without a load that could make up for what the optimizer
/// left.
std::string check_as_is(const Fixture& fixture, const File& file);

File read_fixture(const std::string& name);
File file_of(const Program& source, const std::vector<const opt::Graph*>& methods);
std::vector<float> random_floats(std::mt19937& random, size_t count, float low, float high);

struct ProgramFile {
  explicit ProgramFile(File file);
  ProgramFile(const ProgramFile&) = delete;

  File bytes;
  Program program;
};

/// WICK_TEST_SEEDS, or else `usual`.
uint32_t seed_count(uint32_t usual);

opt::Options as_at_load();
opt::Options fused();
opt::Options portable();
opt::Options for_executorch();
opt::Options for_target(const opt::Target& target);

/// Every method of a file, optimized with the verifier after each pass.
struct Optimized {
  explicit Optimized(File file, const opt::Options& options = {}) : source(std::move(file)) {
    run(options, nullptr);
  }
  Optimized(File file, const opt::Options& options, const std::vector<opt::Pass>& passes)
      : source(std::move(file)) {
    run(options, &passes);
  }

  const opt::Graph& graph() const { return methods.front().graph; }
  /// The first method's nodes but for views and sizes, like "relu [Conv Add] cat", with delegates in
  /// brackets.
  std::string outline() const;
  File file() const;

  ProgramFile source;
  std::vector<opt::OptimizedMethod> methods;
  Status status = Status::Ok;
  std::string message;

 private:
  void run(const opt::Options& options, const std::vector<opt::Pass>* passes);
};

/// The shapes of the float32 inputs of one run.
using InputShapes = std::vector<Shape>;

/// Whether `forward` of `subject`, loaded with the default options, gives over a series of runs on random
/// inputs what that of `reference` gives as it is. The tolerance is a share of the largest element, or of 1.
testing::AssertionResult runs_alike(const File& reference, const File& subject,
                                    const std::vector<InputShapes>& runs, double tolerance = 1e-5,
                                    size_t threads = 1);

}  // namespace wick::test
