#pragma once

#include <string>

#include <wick/program.h>

#include "test/fuzz/support/finding.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::fuzz {

/// A sound program from test/fixtures, for a fuzzer of the files that go with one.
class FixtureProgram {
 public:
  explicit FixtureProgram(const std::string& name) : file_(test::read_file(test::fixture_path(name))) {
    Diagnostic ignored;
    require(program_.load(file_, ignored) == Status::Ok, "the fixtures load", name);
  }
  FixtureProgram(const FixtureProgram&) = delete;
  FixtureProgram& operator=(const FixtureProgram&) = delete;

  const Program& program() const { return program_; }

 private:
  test::Buffer file_;
  Program program_;
};

}  // namespace wick::fuzz
