#include "test/kernels/support/harness.h"

#include "runtime/op.h"

namespace wick::test {
namespace {

struct Variant {
  const char* name;
  Conditions conditions;
};

std::vector<Variant> variants(std::string_view op, bool moves_tensors, uint32_t seed) {
  std::vector<Variant> all;
  const auto add = [&](const char* name, bool fast) -> Conditions& {
    Conditions conditions;
    conditions.fast_loops = fast ? simd_loops() : nullptr;
    conditions.seed = seed + static_cast<uint32_t>(all.size()) * 0x9E3779B9;
    return all.emplace_back(Variant{name, conditions}).conditions;
  };
  add("as given", false);
  add("vector loops", true);
  add("three threads", false).threads = fake_pool();
  add("three threads, vector loops", true).threads = fake_pool();
  add("run twice", false).runs = 2;
  add("run twice, vector loops", true).runs = 2;
  if (op.substr(0, 6) == "wick::") {
    for (const auto& [row, loops] : loops_by_row()) add(row, true).fast_loops = &loops;
  }
  // Only float weights have to be packed.
  if (op.find(".bias_out") == op.npos && op != "wick::fused_conv2d.part_out")
    add("no pack step, vector loops", true).packs = false;
  if (!moves_tensors) return all;

  add("dynamic shapes", false).dynamic = true;
  add("channels last", false).order = Order::ChannelsLast;
  add("channels last, vector loops", true).order = Order::ChannelsLast;
  add("random dim orders", false).order = Order::Random;
  add("random dim orders, vector loops", true).order = Order::Random;
  add("the out is in input 0", false).overlapped_input = 0;
  add("the out is in input 0, vector loops", true).overlapped_input = 0;
  add("the out is in input 1, vector loops", true).overlapped_input = 1;
  add("the out is in input 2", false).overlapped_input = 2;
  Conditions& everything = add("dynamic, in random dim orders, overlapping, threaded, run twice", true);
  everything.dynamic = true;
  everything.order = Order::Random;
  everything.overlapped_input = 0;
  everything.overlap_offset = kAlignment;
  everything.threads = fake_pool();
  everything.runs = 2;
  return all;
}

const Literal* first_tensor(const std::vector<Literal>& literals) {
  for (const Literal& literal : literals) {
    if (literal.kind == Kind::Tensor) return &literal;
    if (const Literal* member = first_tensor(literal.members)) return member;
  }
  return nullptr;
}

void add_missing_outs(const Op& op, std::vector<Literal>& args) {
  const Literal* first = first_tensor(args);
  const Literal model = first != nullptr ? out(first->dtype, first->sizes) : out(DType::Float32, {0});
  while (args.size() < op.param_count && (op.params[args.size()] & kWritten) != 0) {
    const Param param = op.params[args.size()];
    if ((param & accepts(Kind::Tensor)) != 0) {
      args.push_back(model);
    } else {
      args.push_back(out_like((param & kAnyList) != 0 ? tensors({model}) : Literal(0)));
    }
  }
}

std::string wrong_refusal(const Result& result, const std::string& text) {
  if (result.status == Status::Ok) return "it succeeded, but must fail with \"" + text + "\"";
  if (result.error.find(text) != std::string::npos) return "";
  return "the message \"" + result.error + "\" lacks \"" + text + "\"";
}

std::string wrong_result(const Result& result, const std::vector<Literal>& want, const Tolerance& tolerance) {
  if (result.status != Status::Ok) return "it failed: " + result.error;
  for (size_t i = 0; i < want.size(); ++i) {
    const std::string found = difference(result.args[i], want[i], tolerance);
    if (!found.empty()) return "argument " + std::to_string(i) + ": " + found;
  }
  return "";
}

}  // namespace

Outcome fails(const std::string& text) {
  Outcome outcome;
  outcome.error = text;
  return outcome;
}

testing::AssertionResult gives(std::string_view name, std::vector<Literal> args, const Outcome& want) {
  std::vector<Literal> after = args;
  for (const auto& [position, changed] : want.changes) after.at(position) = changed;
  for (const Literal& result : want.outs) {
    args.push_back(out_like(result));
    after.push_back(result);
  }
  const Op* op = find_operator(name);
  if (op != nullptr && want.error) add_missing_outs(*op, args);

  uint32_t seed = 0;
  if (const Literal* first = first_tensor(args)) {
    for (const uint8_t byte : first->bytes) seed = seed * 31 + byte;
  }
  // A view means something else in another dim order, and a refusal may be about an out's shape.
  for (const Variant& variant : variants(name, op != nullptr && !op->has(kView) && !want.error, seed)) {
    const Result result = call(name, args, variant.conditions);
    const std::string problem = result.misbehaved ? result.error
                                : want.error      ? wrong_refusal(result, *want.error)
                                                  : wrong_result(result, after, want.tolerance);
    if (!problem.empty())
      return testing::AssertionFailure() << name << " (" << variant.name << "): " << problem;
  }
  return testing::AssertionSuccess();
}

}  // namespace wick::test
