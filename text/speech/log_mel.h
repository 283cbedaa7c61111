#pragma once

#include <cstddef>
#include <vector>

#include <wick/span.h>

namespace wick::text {

/// The samples from one frame to the next.
inline constexpr size_t kHop = 160;

/// What Whisper's encoder takes, as [bands, frames]. Silence is added to `samples`, which are at 16 kHz,
/// until they fill the frames. There must be at least two of those.
std::vector<float> log_mel(Span<const float> samples, size_t bands, size_t frames);

}  // namespace wick::text
