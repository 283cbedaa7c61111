// wick's runner for `make bench`. bench/compare/runner.py describes its arguments and requests.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wick/module.h>

#include "cli/io/npy.h"

namespace {

[[noreturn]] void fail(const std::string& message) {
  std::cerr << "error: " << message << "\n";
  std::exit(1);
}

template <class T>
T checked(wick::Result<T> result) {
  if (!result) fail(result.error().message());
  return *std::move(result);
}

template <class Work>
void print_milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::cout << time.count() << " ";
}

class Runner {
 public:
  void add_input(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) fail("cannot open " + path);
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    inputs_.push_back(tensors_.emplace_back(checked(wick::cli::read_npy({bytes.data(), bytes.size()}))));
  }

  void load(const std::string& path, size_t threads) {
    wick::ModuleOptions options;
    options.threads = threads;
    module_ = checked(wick::Module::load(path, options));
    if (const auto loaded = module_->load_method("forward"); !loaded) fail(loaded.error().message());
  }

  void run() { forward(inputs_); }

  void run_prompt(size_t count) {
    const auto prompt = inputs_.at(0).tensor().elements<int64_t>();
    if (count > prompt.size()) fail("the prompt has fewer tokens");
    const wick::ValueView inputs[] = {wick::TensorView(prompt.data(), {1, static_cast<int64_t>(count)}),
                                      inputs_.at(1)};
    forward(inputs);
  }

  void decode(size_t step) {
    const auto prompt = inputs_.at(0).tensor().elements<int64_t>();
    if (step >= prompt.size()) fail("there are more steps than tokens in the prompt");
    const auto position = static_cast<int64_t>(prompt.size() + step);
    const wick::ValueView inputs[] = {wick::TensorView(&prompt[step], {1, 1}),
                                      wick::TensorView(&position, {1})};
    forward(inputs);
  }

  void save(const std::string& path) const {
    wick::Diagnostic diag;
    if (wick::cli::write_npy(path, output_, diag) != wick::Status::Ok) fail("cannot write " + path);
  }

 private:
  void forward(wick::Span<const wick::ValueView> inputs) {
    if (!module_) fail("the model is not loaded");
    output_ = checked(module_->forward(inputs))[0].tensor();
  }

  std::vector<wick::OwnedTensor> tensors_;
  std::vector<wick::ValueView> inputs_;
  std::optional<wick::Module> module_;
  wick::TensorView output_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) fail("usage: bench_runner MODEL THREADS OUTPUT.npy INPUT.npy...");
  Runner runner;
  for (int i = 4; i < argc; ++i) runner.add_input(argv[i]);
  std::cout << "\n";  // Reading std::cin flushes each answer.

  std::string request;
  for (size_t count = 0; std::cin >> request >> count; std::cout << "\n") {
    for (size_t i = 0; i < count; ++i) {
      print_milliseconds([&] {
        if (request == "load") return runner.load(argv[1], std::strtoul(argv[2], nullptr, 10));
        if (request == "run") return runner.run();
        if (request.rfind("prompt", 0) == 0) return runner.run_prompt(std::strtoul(&request[6], nullptr, 10));
        if (request == "decode") return runner.decode(i);
        if (request == "save") return runner.save(argv[3]);
        fail("unknown request '" + request + "'");
      });
    }
  }
  return 0;
}
