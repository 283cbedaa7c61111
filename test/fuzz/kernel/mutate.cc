#include "test/fuzz/kernel/mutate.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "test/fuzz/support/dice.h"
#include "test/kernels/support/case_parser.h"

namespace wick::fuzz {
namespace {

constexpr int32_t kEdgeSizes[] = {0, 0, 0, 1, 1, 1 << 16, 1 << 30, INT32_MAX, INT32_MAX};
// Around the widths of vectors, tiles and blocks.
constexpr int32_t kLongSizes[] = {7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 97, 129, 257, 513, 2049};
constexpr int kIntegerBits[] = {7, 8, 15, 16, 30, 31, 31, 31, 32, 32, 53, 60, 61, 62, 63, 63, 63};
constexpr double kReals[] = {0,       0.5,     1,        2,        3,        0.1,    1e-7, 1e-40, 1e-300,
                             DBL_MIN, 100,     65504,    0x1p31,   0x1p32,   0x1p63, 1e19, 1e30,  FLT_MAX,
                             1e300,   DBL_MAX, 4.9e-324, HUGE_VAL, HUGE_VAL, NAN,    NAN};
constexpr const char* kWords[] = {"",          "sum",     "prod",   "mean",    "amax",  "amin",
                                  "max",       "min",     "add",    "floor",   "trunc", "none",
                                  "tanh",      "left",    "right",  "same",    "valid", "reflect",
                                  "replicate", "nearest", "linear", "constant"};

class Mutator {
 public:
  Mutator(Trial& trial, uint32_t seed) : trial_(trial), dice_(seed) {
    for_each_literal(trial.args, [&](Literal& literal) {
      if (literal.kind == Kind::Tensor) tensors_.push_back(&literal);
    });
  }

  void mutate() {
    const size_t choice = below(tensors_.empty() ? 9 : 20);
    if (choice < 2) return change_setting();
    if (choice < 9) return change_argument();
    Literal& tensor = *pick(tensors_);
    if (choice < 11) return change_element(tensor);
    // The others mostly follow.
    const bool alone = one_in(4);
    if (choice < 13) return change_dtype(tensor, alone);
    if (choice < 15 || tensor.sizes.empty()) return change_rank(tensor, alone);
    change_size(tensor, alone);
    if (one_in(4)) change_size(tensor, alone);
  }

 private:
  size_t below(size_t limit) { return dice_.below(limit); }
  int32_t up_to(size_t most) { return static_cast<int32_t>(below(most + 1)); }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Items>
  auto pick(Items& items) -> decltype(items[0]) {
    return items[below(std::size(items))];
  }

  int32_t any_size() { return one_in(3) ? pick(kEdgeSizes) : one_in(3) ? pick(kLongSizes) : up_to(6); }
  double any_real() { return (one_in(3) ? -1 : 1) * (one_in(4) ? up_to(40) / 8.0 : pick(kReals)); }
  int64_t any_integer(int64_t old) {
    if (one_in(4)) return static_cast<int64_t>(static_cast<uint64_t>(old) + below(5) - 2);
    if (one_in(2)) return one_in(4) ? any_size() : up_to(12) - 4;
    const uint64_t edge = (uint64_t{1} << pick(kIntegerBits)) - (one_in(2) ? 1 : below(4));
    return static_cast<int64_t>(one_in(4) ? 0 - edge : edge);
  }

  void change_setting() {
    const size_t setting = below(kSettingCount);
    auto& settings = trial_.settings;
    if (setting <= kKeepOuts) {
      settings[setting] = settings[setting] == 0 ? 1 : 0;
    } else if (setting <= kOverlaps) {
      settings[setting] = one_in(4) ? -1 : up_to(0xFFFF);
    } else if (setting <= kAlias) {
      settings[kAliasOf] = up_to(tensors_.size());
      settings[kAlias] = up_to(tensors_.size());
    } else {
      settings[kDynamic] = 1;
      settings[kOldSize] = tensors_.empty() || tensors_[0]->sizes.empty() ? 1 : pick(tensors_[0]->sizes);
      settings[kNewSize] = up_to(4);
    }
  }

  Literal make(Kind kind) {
    switch (kind) {
      case Kind::None: return {};
      case Kind::Int: return any_integer(0);
      case Kind::Bool: return one_in(2);
      case Kind::Double: return any_real();
      case Kind::String: return pick(kWords);
      case Kind::Tensor: break;
      default: return test::list(kind, {});
    }
    Literal tensor = tensors_.empty() ? test::f32({}, {}) : *pick(tensors_);
    tensor.is_out = false;
    if (one_in(2) && !tensor.sizes.empty()) tensor.sizes = {pick(tensor.sizes)};
    tensor.dim_order.clear();
    return tensor;
  }

  void change_argument() {
    size_t index = below(trial_.args.size());
    // Tensors have mutations of their own.
    for (int i = 0; i < 3 && trial_.args[index].kind == Kind::Tensor; ++i) index = below(trial_.args.size());
    Literal& arg = trial_.args[index];
    if (!arg.is_out && (arg.kind == Kind::None || one_in(6))) {
      Kind kind = Kind::None;
      do {
        kind = static_cast<Kind>(below(static_cast<size_t>(Kind::OptionalTensorList) + 1));
      } while ((trial_.op->params[index] & accepts(kind)) == 0);
      arg = make(kind);
    } else if (arg.kind > Kind::String) {
      change_list(arg);
    } else if (!arg.is_out) {
      change(arg);
    }
  }

  void change(Literal& literal) {
    if (literal.kind == Kind::Tensor) return change_element(literal);
    literal = literal.kind == Kind::Int ? Literal(any_integer(literal.integer)) : make(literal.kind);
  }

  void change_list(Literal& list) {
    std::vector<Literal>& members = list.members;
    const auto place = members.begin() + up_to(std::max<size_t>(members.size(), 1) - 1);
    if (members.empty() || one_in(8)) {
      const Kind kind = list.kind == Kind::IntList                           ? Kind::Int
                        : list.kind == Kind::DoubleList                      ? Kind::Double
                        : list.kind == Kind::BoolList                        ? Kind::Bool
                        : list.kind == Kind::OptionalTensorList && one_in(2) ? Kind::None
                                                                             : Kind::Tensor;
      Literal member = members.empty() || one_in(2) ? make(kind) : pick(members);
      member.is_out = list.is_out;
      members.insert(place, one_in(8) && members.size() < kMaxRank ? below(kMaxRank) : 1, member);
    } else if (one_in(8)) {
      members.erase(place);
    } else if (one_in(8)) {
      std::swap(*place, pick(members));
    } else {
      change(*place);
      if (one_in(4)) std::fill(members.begin(), members.end(), Literal(*place));
    }
  }

  void change_element(Literal& tensor) {
    if (one_in(4)) tensor.bytes.clear();
    const size_t before = tensor.bytes.size();
    while (tensor.bytes.size() < before + element_size(tensor.dtype)) {
      if (test::is_floating(tensor.dtype)) {
        tensor.append(any_real());
      } else {
        tensor.append_bits(static_cast<uint64_t>(any_integer(0)));
      }
    }
    if (before == 0 || (before < 64 && one_in(2))) return;
    const size_t place = below(before / element_size(tensor.dtype)) * element_size(tensor.dtype);
    std::copy_n(&tensor.bytes[before], element_size(tensor.dtype), &tensor.bytes[place]);
    tensor.bytes.resize(before);
  }

  void change_dtype(const Literal& chosen, bool alone) {
    const DType from = chosen.dtype;
    const DType to = pick(test::kTensorOpenings).dtype;
    for (Literal* tensor : tensors_) {
      if (alone ? tensor != &chosen : tensor->dtype != from) continue;
      tensor->dtype = to;
      tensor->bytes.resize(tensor->bytes.size() / element_size(to) * element_size(to));
    }
  }

  void change_rank(const Literal& chosen, bool alone) {
    const size_t rank = chosen.sizes.size();
    const bool drops = rank > 0 && one_in(2);
    const int32_t dim = up_to(drops ? rank - 1 : rank);
    const size_t count = one_in(4) ? kMaxRank - std::min<size_t>(rank + below(2), kMaxRank) : 1;
    const int32_t size = count > 1 ? 1 : any_size();
    for (Literal* tensor : tensors_) {
      if (alone ? tensor != &chosen : tensor->sizes.size() != rank) continue;
      tensor->dim_order.clear();
      if (drops) {
        tensor->sizes.erase(tensor->sizes.begin() + dim);
      } else {
        tensor->sizes.insert(tensor->sizes.begin() + dim, count, size);
      }
    }
  }

  void change_size(Literal& chosen, bool alone) {
    const size_t dim = below(chosen.sizes.size());
    const int32_t from = chosen.sizes[dim];
    // Only an empty tensor can have a huge size and still be run.
    const int32_t to = shape_of(chosen).numel() == 0 && from > 0 && one_in(2) ? INT32_MAX : any_size();
    chosen.sizes[dim] = to;
    if (alone) return;
    const bool anywhere = one_in(2);
    for (Literal* tensor : tensors_) {
      for (size_t i = 0; i < tensor->sizes.size(); ++i) {
        if (tensor->sizes[i] == from && (i == dim || (anywhere && tensor != &chosen))) tensor->sizes[i] = to;
      }
    }
    if (!one_in(3)) return;
    for_each_literal(trial_.args, [&](Literal& number) {
      if (number.kind == Kind::Int && number.integer == from) number.integer = to;
    });
  }

  Trial& trial_;
  Dice dice_;
  std::vector<Literal*> tensors_;
};

}  // namespace

void mutate(Trial& trial, uint32_t seed) { Mutator(trial, seed).mutate(); }

}  // namespace wick::fuzz
