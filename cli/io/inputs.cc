#include "cli/io/inputs.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

#include "api/model/file_bytes.h"
#include "api/model/names.h"
#include "api/session/signature.h"
#include "cli/io/npy.h"
#include "cli/io/numbers.h"
#include "runtime/dim_order.h"

namespace wick::cli {
namespace {

template <class... A>
Error refusal(const char* pattern, const A&... args) {
  return {Status::InvalidArgument, format(pattern, args...)};
}

template <class T>
Result<OwnedTensor> single(T value) {
  return OwnedTensor::copy_of(TensorView(&value, {}));
}

// A 0-d tensor of the widest dtype of the literal's kind, or nothing if `word` is no literal.
std::optional<Result<OwnedTensor>> parse_literal(const std::string& word) {
  if (word == "true" || word == "True") return single(true);
  if (word == "false" || word == "False") return single(false);
  if (word.empty()) return std::nullopt;
  char* end = nullptr;
  errno = 0;
  const int64_t integer = std::strtoll(word.c_str(), &end, 10);
  if (*end == '\0' && errno == 0) return single(integer);
  errno = 0;
  const uint64_t large = std::strtoull(word.c_str(), &end, 10);
  if (*end == '\0' && errno == 0 && integer > 0) return single(large);
  errno = 0;
  const double real = std::strtod(word.c_str(), &end);
  if (*end != '\0') return std::nullopt;
  if (errno == ERANGE && std::isinf(real)) return refusal("{} is too large for any dtype", word);
  return single(real);
}

// Only the width may change. Integers for floats, say, are more often a forgotten step of preprocessing.
bool is_same_kind(DType from, DType to) {
  return category_of(from) == category_of(to) || (is_integer(from) && is_integer(storage_dtype(to)));
}

// A lone number is written as Python would take it: 1 does for 1.0 and for true.
Result<OwnedTensor> convert_number(const TensorView& number, const TensorView& wanted) {
  const bool is_whole = is_integer(number.dtype());
  const bool widens =
      category_of(number.dtype()) == Category::Float && category_of(wanted.dtype()) == Category::Complex;
  if (is_whole || widens || is_same_kind(number.dtype(), wanted.dtype())) {
    return convert({number.dtype(), number.data(), wanted.shape()}, wanted.dtype());
  }
  return refusal("it is the {} {}, but the model takes {}.\nPass a value of that type.", number.dtype(),
                 element_text(number, 0), wanted.dtype());
}

bool has_extension(const std::string& path, std::initializer_list<const char*> extensions) {
  const char* own = path.c_str() + std::min(path.rfind('.'), path.size());
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](const char* extension) { return strcasecmp(own, extension) == 0; });
}

Result<OwnedTensor> decode_file(const std::string& path, Bytes file, const TensorView& wanted) {
  const bool has_raw_size = file.size() == wanted.nbytes();
  const bool is_zip = file.size() >= 4 && file[0] == 'P' && file[1] == 'K' && file[2] < 8;
  if (is_zip && (!has_raw_size || has_extension(path, {".npz", ".pt", ".pth"}))) {
    return refusal(
        "it is a zip archive, as np.savez() and torch.save() write.\n"
        "Save each input as a file of its own with np.save().");
  }
  if (is_npy(file) || has_extension(path, {".npy"})) return read_npy(file);
  // Text that happened to have the raw size would be taken for numbers. A model of bytes may want it.
  if (has_extension(path, {".csv", ".json", ".tsv", ".txt"}) && wanted.dtype() != DType::UInt8) {
    return refusal(
        "by its name it is text, but an input is binary.\nLoad it in Python, and save it with np.save().");
  }
  if (!has_raw_size) {
    return refusal(
        "it is not a .npy file, and it has {} bytes where raw {} {} has {}.\n"
        "Save the array with np.save(), which records its dtype and shape.",
        file.size(), wanted.dtype(), wanted.shape(), wanted.nbytes());
  }
  const TensorView raw(wanted.dtype(), file.data(), wanted.shape());
  return raw.dtype() == DType::Bool ? convert(raw, DType::Bool) : OwnedTensor::copy_of(raw);
}

// Turns one word into a tensor. A scalar is read as a 0-d one.
class Reader {
 public:
  Reader(const ValueView& declared, const std::string& name, const Console& console)
      : wanted_(as_tensor(declared)),
        is_scalar_(declared.kind() != Kind::Tensor),
        name_(name),
        console_(console) {}

  Result<OwnedTensor> read(const std::string& word) const {
    const std::optional<Result<OwnedTensor>> literal = parse_literal(word);
    if (literal && wanted_.numel() == 1) {
      return *literal ? convert_number((*literal)->view(), wanted_) : literal->error();
    }
    if (literal && access(word.c_str(), F_OK) != 0) {
      return refusal("it is the single value {}, but the model takes {} {}.\nPass a .npy file.", word,
                     wanted_.dtype(), wanted_.shape());
    }
    FileBytes file;
    const Result<void> opened = attempt([&](Diagnostic& diag) { return file.open(word, diag); });
    if (!opened) return opened.error();
    Result<OwnedTensor> tensor = read_file(word, file.bytes());
    if (tensor) return tensor;
    return Error(tensor.error().code(), format("'{}': ", word) + tensor.error().message());
  }

 private:
  static TensorView as_tensor(const ValueView& declared) {
    switch (declared.kind()) {
      case Kind::Int: return {DType::Int64, nullptr, {}};
      case Kind::Double: return {DType::Float64, nullptr, {}};
      case Kind::Bool: return {DType::Bool, nullptr, {}};
      default: return declared.tensor();
    }
  }

  Result<OwnedTensor> read_file(const std::string& path, Bytes file) const {
    Result<OwnedTensor> tensor = decode_file(path, file, wanted_);
    if (!tensor) return tensor;
    const TensorView given = tensor->view();
    if (is_scalar_) {
      if (given.numel() == 1) return convert_number(given, wanted_);
      return refusal("it has shape {}, but the model takes a scalar.\nPass a 0-d array or a literal.",
                     given.shape());
    }
    if (!is_npy(file) && !wanted_.dim_order().empty() &&
        !same_layout(wanted_.shape(), wanted_.dim_order().data(), kCOrder)) {
      console_.note(
          format("{}: the raw file is read in C order, although the model has another dim order", name_));
    }
    if (given.dtype() == wanted_.dtype() || !is_same_kind(given.dtype(), wanted_.dtype())) return tensor;
    Result<OwnedTensor> converted = convert(given, wanted_.dtype());
    if (converted)
      console_.note(format("{} was converted from {} to {}", name_, given.dtype(), wanted_.dtype()));
    return converted;
  }

  TensorView wanted_;
  bool is_scalar_;
  const std::string& name_;
  const Console& console_;
};

ValueView scalar_of(Kind kind, const Number& number) {
  if (kind == Kind::Double) return number.real;
  if (kind == Kind::Bool) return number.bits != 0;
  return static_cast<int64_t>(number.bits);
}

}  // namespace

Status arrange_words(const Names& names, const std::vector<std::string>& words,
                     std::vector<std::string>& arranged, Diagnostic& diag) {
  std::vector<NamedInput> given;
  for (const std::string_view word : words) {
    const size_t sign = word.find('=');
    const std::string_view name = word.substr(0, sign);
    // A path or a text can have the sign too.
    const auto is_of_name = [](char c) {
      return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_' || c == '.';
    };
    const bool has_name = sign != std::string_view::npos && sign > 0 &&
                          (names.find(name) || (std::all_of(name.begin(), name.end(), is_of_name) &&
                                                word.substr(std::max<size_t>(word.size(), 4) - 4) == ".npy" &&
                                                access(word.data(), F_OK) != 0));
    given.push_back(has_name ? NamedInput{name, word.substr(sign + 1)} : NamedInput{{}, word});
  }
  std::vector<size_t> sources(names.size());
  WICK_TRY(arrange(names, given, sources, diag));
  for (const size_t source : sources) arranged.emplace_back(given[source].value.as_string());
  return Status::Ok;
}

Status Inputs::read(const MethodInfo& method, const std::vector<std::string>& given, const Console& console,
                    Diagnostic& diag) {
  const auto has_sign = [](const std::string& word) { return word.find('=') != std::string::npos; };
  if (std::any_of(given.begin(), given.end(), has_sign)) {
    WICK_TRY(arrange_words(input_names_of(method), given, words_, diag));
  } else if (!given.empty()) {
    WICK_TRY(check_input_count(method, given.size(), diag));
    words_ = given;
  }
  const std::vector<std::string>& words = words_;
  bool any_dynamic = false;
  for (size_t i = 0; i < method.input_count(); ++i) {
    const ValueInfo info = method.input(i);
    any_dynamic |= info.dynamic;
    const std::string name = format("input {} of '{}'", i, method.name());
    WICK_TRY_AT(diag, words.empty() ? add_default(info, diag) : add(info, words[i], name, console, diag),
                "{}: ", name);
  }
  if (words.empty() && !values_.empty()) {
    console.note(format("there is no --input, so tensors are filled with ones{}{}",
                        any_dynamic ? " at their largest shapes" : "",
                        tensors_.size() < values_.size() ? ", and scalars are as exported" : ""));
  }
  return Status::Ok;
}

Status Inputs::add(const ValueInfo& info, const std::string& word, const std::string& name,
                   const Console& console, Diagnostic& diag) {
  const Kind kind = info.declared.kind();
  if (kind == Kind::String) {
    values_.emplace_back(std::string_view(word));
  } else if (kind == Kind::None) {
    WICK_CHECK(diag, word == "None" || word == "none", InvalidArgument,
               "it is '{}', but the export fixed it at None.\nPass --input None.", word);
    values_.emplace_back();
  } else {
    Result<OwnedTensor> tensor = Reader(info.declared, name, console).read(word);
    WICK_TRY(status_of(tensor, diag));
    if (kind == Kind::Tensor) {
      add_tensor(std::move(*tensor));
    } else {
      values_.push_back(scalar_of(kind, element_at(tensor->view(), 0)));
    }
  }
  return Status::Ok;
}

Status Inputs::add_default(const ValueInfo& info, Diagnostic& diag) {
  if (info.declared.kind() != Kind::Tensor) {
    values_.push_back(info.declared);
    return Status::Ok;
  }
  const TensorView& declared = info.declared.tensor();
  WICK_CHECK(diag, category_of(declared.dtype()) != Category::Opaque, InvalidArgument,
             "{} cannot be filled with ones.\nPass the inputs with --input.", declared.dtype());
  Result<OwnedTensor> tensor = ones(declared.dtype(), declared.shape());
  WICK_TRY(status_of(tensor, diag));
  add_tensor(std::move(*tensor));
  return Status::Ok;
}

void Inputs::add_tensor(OwnedTensor tensor) {
  values_.emplace_back(tensor.view());
  tensors_.push_back(std::move(tensor));
}

}  // namespace wick::cli
