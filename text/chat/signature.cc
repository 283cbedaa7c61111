#include "text/chat/decoder.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

bool is_index(DType type) { return type == DType::Int64 || type == DType::Int32; }
bool is_float(DType type) {
  return type == DType::Float32 || type == DType::Float16 || type == DType::BFloat16;
}

[[noreturn]] void refuse(const std::string& method, const std::string& problem) {
  fail(Status::Unsupported, shown(method), " is not the method of a language model: ", problem,
       ".\nExport the model with wick.export, export_llm or optimum-executorch.");
}

}  // namespace

Signature Signature::of(const Model& model, const std::string& method) {
  const MethodInfo info = must(model.method_info(method));
  Signature result;
  result.method = method;
  result.input_count = info.input_count();
  std::optional<size_t> tokens;
  for (size_t i = 0; i < info.input_count(); ++i) {
    const ValueView input = info.input(i).declared;
    const DType type = input.tensor().dtype();
    const Shape& shape = input.tensor().shape();
    const bool is_tensor = input.kind() == Kind::Tensor && shape.numel() > 0;
    if (is_tensor && is_index(type) && shape.rank() == 2 && shape[0] == 1 && !tokens) {
      if (shape[1] > 1 && !info.input(i).dynamic) {
        refuse(method, "it takes exactly " + std::to_string(shape[1]) + " tokens at a time");
      }
      tokens = result.tokens = i;
      result.token_type = type;
      result.most_tokens = static_cast<size_t>(shape[1]);
    } else if (is_tensor && is_index(type) && shape.rank() == 1 && !result.positions) {
      result.positions = i;
      result.position_type = type;
      result.takes_each_position = shape[0] > 1;
    } else if (is_tensor && is_float(type) && shape.rank() == 3 && !result.speech) {
      result.speech = i;
    } else {
      refuse(method, "input " + std::to_string(i) + " is neither tokens [1, n] nor their positions");
    }
  }
  if (!tokens) refuse(method, "it takes no tokens [1, n]");

  const ValueView output = info.output_count() > 0 ? info.output(0).declared : ValueView();
  const Shape& shape = output.tensor().shape();
  if (output.kind() != Kind::Tensor || !is_float(output.tensor().dtype()) || shape.numel() <= 0 ||
      (shape.rank() != 2 && shape.rank() != 3) || shape[0] != 1) {
    refuse(method, "its first output is not logits [1, n, vocabulary] or [1, vocabulary]");
  }
  result.vocabulary = static_cast<size_t>(shape[shape.rank() - 1]);
  result.gives_each_logits = shape.rank() == 3 && shape[1] > 1;
  return result;
}

}  // namespace wick::text
