// Classifies a handwritten digit. Usage: digits [IMAGE.pgm [MODEL.pte]]

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <wick/module.h>

namespace {

constexpr int kSide = 8;

// Pixels from 0 (paper) to 1 (ink); none if the file is not an 8 x 8 plain-text PGM image.
std::vector<float> read_image(const std::string& path) {
  std::ifstream file(path);
  std::string format;
  int width = 0;
  int height = 0;
  float ink = 0;
  file >> format >> width >> height >> ink;
  if (format != "P2" || width != kSide || height != kSide || ink <= 0) return {};
  std::vector<float> pixels(size_t{kSide} * kSide);
  for (float& pixel : pixels) {
    if (!(file >> pixel) || pixel < 0 || pixel > ink) return {};
    pixel /= ink;
  }
  return pixels;
}

void draw(const std::vector<float>& pixels) {
  constexpr std::string_view kShades = " .:+*#@";
  for (size_t i = 0; i < pixels.size(); ++i) {
    const auto shade = static_cast<size_t>(std::lround(pixels[i] * (kShades.size() - 1)));
    std::cout << std::string(2, kShades[shade]) << (i % kSide == kSide - 1 ? "\n" : "");
  }
}

int fail(const std::string& message) {
  std::cerr << "error: " << message << "\n";
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string image_path = argc > 1 ? argv[1] : "examples/digits/sample_2.pgm";
  const std::vector<float> pixels = read_image(image_path);
  if (pixels.empty()) return fail("cannot read " + image_path + " as an 8 x 8 plain-text PGM image");
  draw(pixels);

  auto module = wick::Module::load(argc > 2 ? argv[2] : "examples/digits/digits.pte");
  if (!module) return fail(module.error().message());
  auto outputs = module->forward({wick::TensorView(pixels.data(), {1, 1, kSide, kSide})});
  if (!outputs) return fail(outputs.error().message());
  const wick::Span<const float> scores = (*outputs)[0].tensor().elements<float>();
  if (scores.empty()) return fail("the model gave no float32 scores");

  const float* best = std::max_element(scores.begin(), scores.end());
  std::cout << "This is a " << best - scores.begin() << " (" << std::lround(*best * 100) << "% sure).\n";
  return 0;
}
