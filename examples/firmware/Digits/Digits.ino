// Classifies a handwritten digit. It needs the library that this makes:
//   tools/arduino.py examples/digits/digits_int8.pte -o wick.zip
#include <Wick.h>

namespace forward = wick_digits_int8::method_forward;

forward::Memory memory;

// From 0 (paper) to 16 (ink).
const uint8_t kImage[8 * 8] = {
     0,  4, 16, 15,  2,  0,  0,  0,
     0, 11, 15, 15,  7,  0,  0,  0,
     0,  9, 10,  6, 14,  0,  0,  0,
     0,  0,  0,  7, 15,  0,  0,  0,
     0,  0,  0, 13, 10,  0,  0,  0,
     0,  0,  1, 16,  7,  2,  2,  0,
     0,  1, 12, 16, 15, 16, 15,  0,
     0,  4, 16, 16, 16, 12, 11,  0,
};

void setup() {
  Serial.begin(115200);
  float pixels[8 * 8];
  for (int i = 0; i < 8 * 8; ++i) pixels[i] = kImage[i] / 16.0F;

  char message[256];
  wick::Diagnostic diag(message);
  wick::EmbeddedMethod method;
  if (forward::load(method, memory, diag) != wick::Status::Ok ||
      method.set_input(0, wick::TensorView(pixels, {1, 1, 8, 8}), diag) != wick::Status::Ok ||
      method.execute(diag) != wick::Status::Ok) {
    Serial.println(diag.message());
    return;
  }
  const wick::Span<const float> scores = method.output(0).tensor().elements<float>();
  size_t best = 0;
  for (size_t digit = 1; digit < scores.size(); ++digit) {
    if (scores[digit] > scores[best]) best = digit;
  }
  Serial.print("This is a ");
  Serial.println(best);
}

void loop() {}
