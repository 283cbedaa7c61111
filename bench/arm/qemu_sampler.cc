// A plugin of qemu for three_runs.cc, whose lines on stdout tell the runs apart. It counts the instructions
// of the second run, and writes evenly spread stretches of the third to the file that is its argument:
//
//   the count; then for each stretch a line with the name of a function, and its instructions in hex
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <fstream>
#include <string>
#include <vector>

// qemu's packages lack the header. This is version 4 of its interface.
extern "C" {
using Id = uint64_t;
using OnSyscall = void(Id, unsigned, int64_t number, uint64_t first, uint64_t, uint64_t, uint64_t, uint64_t,
                       uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(Id id, OnSyscall* callback);
void qemu_plugin_register_vcpu_tb_trans_cb(Id id, void (*callback)(Id, void* block));
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, void (*callback)(unsigned, void* data), int flags,
                                          void* data);
size_t qemu_plugin_tb_n_insns(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
size_t qemu_plugin_insn_data(const void* instruction, void* to, size_t bytes);
const char* qemu_plugin_insn_symbol(const void* instruction);
int qemu_plugin_version = 4;
}

namespace {

constexpr uint64_t kStretches = 400;
constexpr uint64_t kStretchLength = 600;

struct Block {
  const char* function;
  std::vector<uint32_t> words;
};

struct Sampler {
  std::deque<Block> blocks;
  std::ofstream file;
  int finished_runs = 0;
  uint64_t total = 0, position = 0, next_start = 0, end = 0;
} sampler;

void on_execution(unsigned /*cpu*/, void* data) {
  const Block& block = *static_cast<const Block*>(data);
  if (sampler.finished_runs == 1) sampler.total += block.words.size();
  if (sampler.finished_runs != 2) return;
  if (sampler.position >= std::max(sampler.next_start, sampler.end)) {
    sampler.file << '\n' << (block.function != nullptr ? block.function : "?");
    sampler.next_start += std::max(sampler.total / kStretches, kStretchLength);
    sampler.end = sampler.position + kStretchLength;
  }
  if (sampler.position < sampler.end) {
    for (const uint32_t word : block.words) sampler.file << ' ' << word;
  }
  sampler.position += block.words.size();
}

void on_translation(Id /*id*/, void* translated) {
  Block& block = sampler.blocks.emplace_back();
  block.function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0));
  block.words.resize(qemu_plugin_tb_n_insns(translated));
  for (size_t i = 0; i < block.words.size(); ++i)
    qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i), &block.words[i], sizeof(uint32_t));
  qemu_plugin_register_vcpu_tb_exec_cb(translated, on_execution, 0, &block);
}

}  // namespace

extern "C" int qemu_plugin_install(Id id, const void* /*info*/, int argc, char** argv) {
  if (argc != 1) return 1;
  const std::string argument = argv[0];
  sampler.file.open(argument.substr(argument.find('=') + 1));
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(
      id, [](Id /*id*/, unsigned /*cpu*/, int64_t number, uint64_t first, auto... /*rest*/) {
        constexpr int64_t kWrite = 64;
        if (number != kWrite || first != 1) return;
        if (++sampler.finished_runs == 2) sampler.file << sampler.total << std::hex;
        sampler.file.flush();
      });
  return sampler.file ? 0 : 1;
}
