// wick has its own FFT because kernels may not use the heap, and models need any length in both float and
// double. pocketfft (PyTorch's) and FFTW allocate inside their plans. KISS FFT can plan in the caller's
// memory, but takes heap or stack for radices above 5, is quadratic for a large prime and has one precision
// per build. PFFFT and CMSIS-DSP take only some lengths.
#pragma once

#include <complex>
#include <cstddef>

namespace wick {

/// The forward discrete Fourier transform of one length, in O(n log n), in memory that the caller owns.
///
/// A length with only small prime factors takes Stockham passes, which need no reordering. Any other
/// is rewritten as a convolution whose length is a power of two (Bluestein's algorithm).
///
/// It is defined for float and double. Once it has its tables, many threads may use it at once.
template <class T>
class Fft {
 public:
  using Complex = std::complex<T>;

  /// Keeps every count below within a 32-bit size_t.
  static constexpr size_t kMaxLength = size_t{1} << 28;

  /// `length` is from 1 to kMaxLength.
  explicit Fft(size_t length);

  /// In elements.
  size_t table_size() const { return is_direct() ? length_ : 2 * padded_ + length_; }
  size_t work_size() const { return 2 * padded_; }

  /// Fills `tables` and keeps them. `work` is only used during the call.
  void make_tables(Complex* tables, Complex* work);

  /// Transforms the elements at the start of `work`, and returns where in `work` the result is.
  Complex* transform(Complex* work) const;

 private:
  bool is_direct() const { return padded_ == length_; }
  /// Transforms `padded_` elements, and returns whichever of the two buffers holds them.
  Complex* run_passes(Complex* data, Complex* spare) const;

  size_t length_;
  size_t padded_;
  const Complex* roots_ = nullptr;   // The powers of exp(-2 pi i / padded_).
  const Complex* chirp_ = nullptr;   // exp(-pi i k^2 / length_).
  const Complex* filter_ = nullptr;  // The transform of the chirp's conjugate, over padded_.
};

}  // namespace wick
