// Prints a hash of each compiled model's results on seeded inputs. Every core has to print the same. The
// host's tests hold the portable row to PyTorch's results.
#include "examples/firmware/board.h"
#include "test/embed/compiled_models.h"

namespace {

alignas(wick::kAlignment) uint8_t tables[wick::kCompiledTableBytes];
alignas(wick::kAlignment) uint8_t arena[80 << 10];
float input[1 << 12];

bool add_run(wick::Method& method, uint32_t& seed, uint32_t& hash, wick::Diagnostic& diag) {
  // Wider than the calibration's noise, so that some results saturate.
  for (float& element : input) {
    seed = seed * 1664525 + 1013904223;
    element = static_cast<float>(static_cast<int32_t>(seed >> 22) - 512) / 128;
  }
  const wick::TensorView declared = method.info().input(0).declared.tensor();
  if (declared.nbytes() > sizeof(input) ||
      method.set_input(0, wick::TensorView(input, declared.shape()), diag) != wick::Status::Ok ||
      method.execute(diag) != wick::Status::Ok)
    return false;
  const wick::TensorView output = method.output(0).tensor();
  for (const uint8_t byte : wick::Bytes(static_cast<const uint8_t*>(output.data()), output.nbytes()))
    hash = (hash ^ byte) * 16777619;
  return true;
}

}  // namespace

bool board::run() {
  for (const wick::test::CompiledModel& model : wick::test::compiled_models()) {
    char message[256] = "";
    wick::Diagnostic diag(message);
    wick::EmbeddedMethod method;
    const wick::Span<uint8_t> arenas[] = {arena};
    bool works = method.load(*model.spec, {tables, arenas, {}}, diag) == wick::Status::Ok;
    uint32_t seed = 1;
    uint32_t hash = 0;
    for (int run = 0; run < 8 && works; ++run) works = add_run(method, seed, hash, diag);
    if (!works) {
      print_line("error: ", model.name, ": ", diag.message());
      return false;
    }
    print_line(model.name, " ", hash);
  }
  return true;
}
