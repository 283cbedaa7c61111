#include "kernels/signal/fft.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace wick {
namespace {

constexpr size_t kMaxRadix = 31;

// The radix of the next pass, or 0 if there is only a larger prime.
size_t radix_of(size_t length) {
  if (length % 4 == 0) return 4;
  for (size_t radix = 2; radix <= kMaxRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

// The standard operator calls a library routine to sort out infinities.
template <class T>
std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

template <class T>
std::complex<T> times_minus_i(std::complex<T> a) {
  return {a.imag(), -a.real()};
}

// exp(-2 pi i part / whole)
std::complex<double> root(uint64_t part, uint64_t whole) {
  const double angle = -6.283185307179586 * static_cast<double>(part) / static_cast<double>(whole);
  return {std::cos(angle), std::sin(angle)};
}

// Each root is the product of a coarse and a fine one, which saves most of the sines.
template <class T>
void make_roots(std::complex<T>* roots, size_t count) {
  constexpr size_t kFine = 16;
  std::complex<double> fine[kFine];
  for (size_t i = 0; i < std::min(kFine, count); ++i) fine[i] = root(i, count);
  for (size_t first = 0; first < count; first += kFine) {
    const std::complex<double> coarse = root(first, count);
    for (size_t i = 0; i < std::min(kFine, count - first); ++i)
      roots[first + i] = std::complex<T>(times(coarse, fine[i]));
  }
}

// One pass splits each of `stride` interleaved transforms into `radix` shorter ones. A butterfly reads
// elements `gap` apart, writes them `stride` apart, and turns its k-th result by roots[k * turn].
template <class T>
struct Pass {
  using Complex = std::complex<T>;

  const Complex* roots;
  size_t radix, stride, gap;

  void two(const Complex* in, size_t turn, Complex* out) const {
    const Complex w = roots[turn];
    for (size_t i = 0; i < stride; ++i) {
      const Complex a = in[i];
      const Complex b = in[i + gap];
      out[i] = a + b;
      out[i + stride] = times(a - b, w);
    }
  }

  void four(const Complex* in, size_t turn, Complex* out) const {
    const Complex w[] = {roots[turn], roots[2 * turn], roots[3 * turn]};
    for (size_t i = 0; i < stride; ++i) {
      const Complex even_sum = in[i] + in[i + 2 * gap];
      const Complex even_difference = in[i] - in[i + 2 * gap];
      const Complex odd_sum = in[i + gap] + in[i + 3 * gap];
      const Complex odd_difference = times_minus_i(in[i + gap] - in[i + 3 * gap]);
      out[i] = even_sum + odd_sum;
      out[i + stride] = times(even_difference + odd_difference, w[0]);
      out[i + 2 * stride] = times(even_sum - odd_sum, w[1]);
      out[i + 3 * stride] = times(even_difference - odd_difference, w[2]);
    }
  }

  // Results k and radix - k share their products, as their roots are conjugates.
  void odd(const Complex* in, size_t turn, Complex* out) const {
    for (size_t i = 0; i < stride; ++i) {
      out[i] = in[i];
      for (size_t j = 1; j < radix; ++j) out[i] += in[i + j * gap];
      for (size_t k = 1; 2 * k < radix; ++k) {
        Complex cosines = in[i];
        Complex sines = 0;
        for (size_t j = 1, power = k; 2 * j < radix; ++j, power += power + k < radix ? k : k - radix) {
          const Complex a = in[i + j * gap];
          const Complex b = in[i + (radix - j) * gap];
          cosines += (a + b) * roots[power * gap].real();
          sines += (a - b) * roots[power * gap].imag();
        }
        out[i + k * stride] = times(cosines - times_minus_i(sines), roots[k * turn]);
        out[i + (radix - k) * stride] = times(cosines + times_minus_i(sines), roots[(radix - k) * turn]);
      }
    }
  }

  void run(const Complex* in, Complex* out) const {
    for (size_t first = 0; first < gap; first += stride) {
      if (radix == 4) {
        four(in + first, first, out + 4 * first);
      } else if (radix == 2) {
        two(in + first, first, out + 2 * first);
      } else {
        odd(in + first, first, out + radix * first);
      }
    }
  }
};

}  // namespace

template <class T>
Fft<T>::Fft(size_t length) : length_(length), padded_(length) {
  size_t rest = length;
  while (radix_of(rest) != 0) rest /= radix_of(rest);
  if (rest == 1) return;
  padded_ = 1;
  while (padded_ < 2 * length - 1) padded_ *= 2;
}

template <class T>
void Fft<T>::make_tables(Complex* tables, Complex* work) {
  make_roots(tables, padded_);
  roots_ = tables;
  if (is_direct()) return;
  Complex* filter = tables + padded_;
  Complex* chirp = filter + padded_;
  std::fill_n(work, padded_, Complex());
  for (size_t k = 0; k < length_; ++k) {
    chirp[k] = Complex(root(uint64_t{k} * k % (2 * length_), 2 * length_));
    work[k] = work[(padded_ - k) % padded_] = std::conj(chirp[k]) / static_cast<T>(padded_);
  }
  std::copy_n(run_passes(work, work + padded_), padded_, filter);
  filter_ = filter;
  chirp_ = chirp;
}

template <class T>
std::complex<T>* Fft<T>::run_passes(Complex* data, Complex* spare) const {
  for (size_t stride = 1; stride < padded_;) {
    const size_t radix = radix_of(padded_ / stride);
    Pass<T>{roots_, radix, stride, padded_ / radix}.run(data, spare);
    std::swap(data, spare);
    stride *= radix;
  }
  return data;
}

template <class T>
std::complex<T>* Fft<T>::transform(Complex* work) const {
  if (is_direct()) return run_passes(work, work + padded_);
  for (size_t k = 0; k < length_; ++k) work[k] = times(work[k], chirp_[k]);
  std::fill(work + length_, work + padded_, Complex());
  const Complex* spectrum = run_passes(work, work + padded_);
  // The inverse transform is the forward one between two conjugations.
  for (size_t k = 0; k < padded_; ++k) work[k] = std::conj(times(spectrum[k], filter_[k]));
  Complex* result = run_passes(work, work + padded_);
  for (size_t k = 0; k < length_; ++k) result[k] = times(std::conj(result[k]), chirp_[k]);
  return result;
}

template class Fft<float>;
template class Fft<double>;

}  // namespace wick
