#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace runner {

/// The flags of both runners. Where their defaults differ, these are executor_runner's.
struct Flags {
  std::string model_path = "model.pte";
  std::string data_path;
  std::string method_name;
  std::string inputs;
  std::string output_file;
  std::string print_output = "summary";
  int64_t num_executions = 1;
  int64_t cpu_threads = -1;
  std::string etdump_path;
  double bundleio_rtol = 0.01;
  double bundleio_atol = 0.01;

  int64_t testset_idx = 0;
  bool output_verification = true;
  bool dump_outputs = false;
  bool dump_intermediate_outputs = false;
  std::string debug_output_path = "debug_output.bin";
  int64_t debug_buffer_size = 262144;

  /// Whether it acts as example_runner, which takes only a bundled program.
  bool needs_bundle = false;
  /// Whether a flag was given that means nothing without a bundled case.
  bool needs_case = false;
  bool server_mode = false;
  bool help = false;
};

/// Takes gflags' syntax. It throws std::runtime_error for a wrong word.
Flags parse_flags(const std::vector<std::string>& arguments);

std::string usage();

}  // namespace runner
