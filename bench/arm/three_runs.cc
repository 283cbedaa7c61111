// three_runs MODEL OUTPUT INPUT...: runs a model three times, and prints a line after each. The files hold
// raw elements. It is written for ExecuTorch's API, and built once with that runtime and once with wick.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#if __has_include(<executorch/extension/threadpool/threadpool_guard.h>)
#include <executorch/extension/threadpool/threadpool_guard.h>
#endif

namespace et = executorch::extension;

int main(int argc, char** argv) {
#if __has_include(<executorch/extension/threadpool/threadpool_guard.h>)
  const et::threadpool::NoThreadPoolGuard on_this_thread;  // wick heeds the process's affinity.
#endif
  if (argc < 4) return 2;
  et::Module module(argv[1]);
  const auto meta = module.method_meta("forward");
  if (!meta.ok() || meta->num_inputs() != static_cast<size_t>(argc - 3)) return 1;
  std::vector<std::vector<char>> files(meta->num_inputs());
  std::vector<et::TensorPtr> tensors;
  std::vector<executorch::runtime::EValue> inputs;
  for (size_t i = 0; i < files.size(); ++i) {
    std::ifstream file(argv[3 + i], std::ios::binary);
    files[i].assign(std::istreambuf_iterator<char>(file), {});
    const auto declared = meta->input_tensor_meta(i);
    if (!declared.ok() || declared->nbytes() != files[i].size()) return 1;
    inputs.emplace_back(tensors.emplace_back(et::from_blob(
        files[i].data(), {declared->sizes().begin(), declared->sizes().end()}, declared->scalar_type())));
  }
  for (int run = 1; run <= 3; ++run) {
    const auto outputs = module.forward(inputs);
    if (!outputs.ok() || std::puts("ran") < 0 || std::fflush(stdout) != 0) return 1;
    if (run < 3) continue;
    const auto result = (*outputs)[0].toTensor();
    std::ofstream(argv[2], std::ios::binary)
        .write(static_cast<const char*>(result.const_data_ptr()),
               static_cast<std::streamsize>(result.nbytes()));
  }
  return 0;
}
