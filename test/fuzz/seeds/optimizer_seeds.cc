#include "test/fuzz/seeds/optimizer_seeds.h"

#include <algorithm>
#include <fstream>

#include "test/optimizer/random_net.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::fuzz {

namespace {

std::string file_name_of(std::string name) {
  std::replace(name.begin(), name.end(), '/', '_');
  return name;
}

}  // namespace

void write_optimizer_seeds(const std::string& folder) {
  const auto write = [&](const std::string& name, const test::File& file) {
    std::ofstream stream(folder + "/" + name + ".pte", std::ios::binary);
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    stream.write(reinterpret_cast<const char*>(file.data()), static_cast<std::streamsize>(file.size()));
  };
  // The second have what firmware compiles, and the operators of ExecuTorch's Cortex-M backend.
  for (const auto* fixtures : {&test::all_fixtures(), &test::compiled_fixtures()}) {
    for (const test::Fixture& fixture : *fixtures)
      write(file_name_of(fixture.name), test::read_file(fixture.path));
  }
  // Short ones are quick, and a mutation is more likely to meet what matters in them.
  constexpr size_t kMaxBytes = 4096;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const test::File file = test::RandomNet(seed).file();
    if (file.size() <= kMaxBytes) write("random_" + std::to_string(seed), file);
  }
}

}  // namespace wick::fuzz
