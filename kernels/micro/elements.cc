// The steps that go element by element, or row by row.
#include <cmath>

#include "kernels/micro/row.h"

namespace wick::micro {
namespace {

template <class Result>
void look_up_as(const uint8_t* constants, uint8_t* arena) {
  const Table step = step_at<Table>(constants);
  const auto* table = reinterpret_cast<const Result*>(constants + sizeof(Table));
  auto* out = reinterpret_cast<Result*>(arena + step.out);
  for (int32_t i = 0; i < step.count; ++i) out[i] = table[arena[step.in + i]];
}

// Calls `finish(total)(distance, power)` for each level, where the total is that of its row's powers.
template <class Result, class Finish>
void softmax_with(const uint8_t* constants, uint8_t* arena, const Finish& finish) {
  const auto& step = step_at<Softmax>(constants);
  const auto* powers = reinterpret_cast<const uint32_t*>(&step + 1);
  const int8_t* row = levels_at(arena, step.in);
  auto* out = reinterpret_cast<Result*>(arena + step.out);
  for (int32_t left = step.rows; left > 0; --left, row += step.length, out += step.length) {
    const int8_t largest = *std::max_element(row, row + step.length);
    uint64_t total = 0;
    for (int32_t i = 0; i < step.length; ++i) total += powers[largest - row[i]];
    const auto result = finish(static_cast<float>(total));
    for (int32_t i = 0; i < step.length; ++i)
      out[i] = result(static_cast<float>(largest - row[i]), static_cast<float>(powers[largest - row[i]]));
  }
}

// Ties go to even. A NaN gives 0, as in the interpreter.
int8_t quantized(float steps, const Levels& levels) {
  constexpr float kRounder = 0x1.8p23F;
  if (std::isnan(steps)) return 0;
  const float held = std::clamp(steps, static_cast<float>(levels.low - levels.zero_point),
                                static_cast<float>(levels.high - levels.zero_point));
  return static_cast<int8_t>(static_cast<int32_t>((held + kRounder) - kRounder) + levels.zero_point);
}

template <class Element, class Convert>
[[gnu::always_inline]] inline void copy_with(const Copy& step, const Element* in, const int32_t* strides,
                                             uint8_t* arena, const Convert& convert) {
  const int32_t in_step = strides[3];
  const int32_t out_step = step.out_strides[3];
  const int32_t count = step.sizes[3];
  for (int32_t i = 0; i < step.sizes[0]; ++i) {
    for (int32_t j = 0; j < step.sizes[1]; ++j) {
      for (int32_t k = 0; k < step.sizes[2]; ++k) {
        const Element* from = in + i * strides[0] + j * strides[1] + k * strides[2];
        int8_t* to = levels_at(
            arena, step.out + i * step.out_strides[0] + j * step.out_strides[1] + k * step.out_strides[2]);
        if constexpr (sizeof(Element) == 1) {
          if (in_step == 1 && out_step == 1) {
            Row::copy(from, count, to);
            continue;
          }
        }
#pragma GCC unroll 2
        for (int32_t n = 0; n < count; ++n) to[n * out_step] = convert(from[n * in_step]);
      }
    }
  }
}

}  // namespace

void add(const uint8_t* constants, uint8_t* arena) {
  const auto& sum = step_at<Sum>(constants);
  for (int32_t i = 0; i < sum.count; i += sum.period)
    Row::add(sum, sum.period, levels_at(arena, sum.first + i), levels_at(arena, sum.second),
             levels_at(arena, sum.out + i));
}

void multiply(const uint8_t* constants, uint8_t* arena) {
  const Product step = step_at<Product>(constants);
  const int8_t* first = levels_at(arena, step.first);
  const int8_t* second = levels_at(arena, step.second);
  int8_t* out = levels_at(arena, step.out);
  for (const int8_t* end = out + step.count; out < end;) {
    for (int32_t i = 0; i < step.period; ++i)
      *out++ = Portable<true>::level_of(
          (*first++ - step.first_zero_point) * (second[i] - step.second_zero_point), step.scale, step.levels);
  }
}

void look_up(const uint8_t* constants, uint8_t* arena) { look_up_as<uint8_t>(constants, arena); }
void look_up_floats(const uint8_t* constants, uint8_t* arena) { look_up_as<float>(constants, arena); }

void softmax(const uint8_t* constants, uint8_t* arena) {
  const auto& step = step_at<Softmax>(constants);
  softmax_with<int8_t>(constants, arena, [&](float total) {
    return [&step, total](float /*distance*/, float power) {
      return quantized(power / total * step.out_factor, step.levels);
    };
  });
}

void softmax_to_floats(const uint8_t* constants, uint8_t* arena) {
  softmax_with<float>(constants, arena, [](float total) {
    return [total](float /*distance*/, float power) { return power / total; };
  });
}

void log_softmax_to_floats(const uint8_t* constants, uint8_t* arena) {
  softmax_with<float>(constants, arena, [step = step_at<Softmax>(constants).step](float total) {
    return [step, log = std::log(total * 0x1p-31F)](float distance, float /*power*/) {
      return -distance * step - log;
    };
  });
}

void copy(const uint8_t* constants, uint8_t* arena) {
  const auto& step = step_at<Copy>(constants);
  store_levels(constants, arena + step.in, step.in_strides, arena);
}

void fill(const uint8_t* constants, uint8_t* arena) {
  const auto& step = step_at<Fill>(constants);
  Row::fill(step.level, step.count, levels_at(arena, step.out));
}

void restore(const uint8_t* constants, uint8_t* arena) {
  const auto& step = step_at<Fill>(constants);
  Row::copy(reinterpret_cast<const int8_t*>(&step + 1), step.count, levels_at(arena, step.out));
}

void store_levels(const uint8_t* constants, const void* elements, const int32_t* strides, uint8_t* arena) {
  copy_with(step_at<Copy>(constants), static_cast<const int8_t*>(elements), strides, arena,
            [](int8_t level) { return level; });
}

void quantize_floats(const uint8_t* constants, const void* elements, const int32_t* strides, uint8_t* arena) {
  const auto& step = step_at<Quantize>(constants);
  copy_with(
      step, static_cast<const float*>(elements), strides, arena,
      [factor = step.factor, levels = step.levels](float real) { return quantized(real * factor, levels); });
}

}  // namespace wick::micro
