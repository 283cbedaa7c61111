// The subcommands, each a function of its parsed flags.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <wick/bundle.h>
#include <wick/limits.h>
#include <wick/status.h>

#include "cli/io/console.h"

namespace wick::cli {

struct TraceOptions {
  std::string etdump;         // Empty for none, as are the other strings.
  std::string etdump_values;  // "outputs" or "all".
  uint64_t etdump_limit = uint64_t{1} << (sizeof(void*) == 4 ? 28 : 30);
  bool profile = false;
  std::string timeline;
};

struct RunOptions {
  std::string model;
  std::string method;  // Empty for the default.
  std::vector<std::string> inputs;
  std::vector<std::string> data;
  std::string output_dir;  // Empty to write nothing.
  int threads = 0;
  bool as_is = false;
  uint64_t memory_limit = 0;
  Limits limits;
  TraceOptions trace;
};

struct BenchOptions {
  RunOptions run;
  int runs = 50;
  bool json = false;
};

struct OptimizeOptions {
  std::string model;
  std::string output;
  std::vector<std::string> data;
  std::string backend = "auto";
  bool for_executorch = false;
  uint64_t memory_limit = 0;
  Limits limits;
};

struct InspectOptions {
  std::string model;
  std::vector<std::string> data;
  int threads = 0;
  bool json = false;
  std::string memory_map;  // Empty to draw none.
  Limits limits;
};

struct VerifyOptions {
  std::string model;
  std::vector<std::string> data;
  std::string method;  // This and the next two are for a program that bundles no cases.
  std::vector<std::string> inputs;
  std::vector<std::string> expected;
  Tolerance tolerance;
  bool as_is = false;
  bool layers = false;
  Limits limits;
  TraceOptions trace;
};

struct EmbedOptions {
  std::string model;
  std::string output_dir;
  std::string name;  // Empty for that of the file.
  std::vector<std::string> data;
  bool as_is = false;
  bool for_c = false;
  uint64_t memory_limit = 0;
};

Status run(const RunOptions& options, const Console& console, Diagnostic& diag);
Status bench(const BenchOptions& options, const Console& console, Diagnostic& diag);
Status optimize(const OptimizeOptions& flags, const Console& console, Diagnostic& diag);
Status inspect(const InspectOptions& options, const Console& console, Diagnostic& diag);
Status verify(const VerifyOptions& options, const Console& console, Diagnostic& diag);
Status embed(const EmbedOptions& options, const Console& console, Diagnostic& diag);

}  // namespace wick::cli
