#include "text/jinja/render.h"

#include <charconv>

#include "text/jinja/builtins.h"
#include "text/support/failure.h"

namespace wick::text::jinja {
namespace {

using Type = Node::Type;

// Work is counted in about the time that copying a byte takes.
constexpr uint64_t kMaxWork = uint64_t{1} << 29;
constexpr uint64_t kWorkOfNode = 32;

struct Scope {
  Variables variables;
  const Scope* outer = nullptr;
};

enum class Flow : uint8_t { Next, Break, Continue };

Value look_up(const std::string& name, const Scope* scope) {
  if (name == "true" || name == "True") return Value::boolean(true);
  if (name == "false" || name == "False") return Value::boolean(false);
  if (name == "none" || name == "None") return Value::none();
  for (; scope != nullptr; scope = scope->outer) {
    const auto found = scope->variables.find(name);
    if (found != scope->variables.end()) return found->second;
  }
  return is_builtin_function(name) ? Value::function(nullptr) : Value();
}

Value integer_of(const std::string& digits) {
  int32_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) {
    fail_as_unknown("numbers of more than 32 bits");
  }
  return Value::integer(number);
}

void assign(const Node& names, const Value& value, Scope& scope) {
  const Value::Items values = names.children.size() == 1 ? Value::Items{value} : value.items();
  if (values.size() != names.children.size()) fail_as_invalid("there is not one value for each name");
  for (size_t i = 0; i < values.size(); ++i) scope.variables[names.children[i].text] = values[i];
}

Value loop_variable(const Value::Items& items, size_t index) {
  const auto number = [](size_t value) { return Value::integer(static_cast<int64_t>(value)); };
  const size_t left = items.size() - index;
  return Value::dict({{Value("index0"), number(index)},
                      {Value("index"), number(index + 1)},
                      {Value("revindex0"), number(left - 1)},
                      {Value("revindex"), number(left)},
                      {Value("length"), number(items.size())},
                      {Value("first"), Value::boolean(index == 0)},
                      {Value("last"), Value::boolean(left == 1)},
                      {Value("previtem"), index > 0 ? items[index - 1] : Value()},
                      {Value("nextitem"), left > 1 ? items[index + 1] : Value()}});
}

class Renderer {
 public:
  explicit Renderer(Variables variables) : top_{std::move(variables)} {}

  Marked run(const Node& body) {
    try {
      return text_of(body, top_);
    } catch (const Problem& problem) {
      fail_at(line_, problem.code, problem.text);
    }
  }

 private:
  class Visit {
   public:
    Visit(Renderer& renderer, const Node& node) : depth_(renderer.depth_) {
      if (node.line > 0) renderer.line_ = node.line;
      renderer.spend(kWorkOfNode + node.text.size());
      if (++depth_ > kMaxDepth) throw Problem{Status::LimitExceeded, "its macros nest too deeply"};
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --depth_; }

   private:
    size_t& depth_;
  };

  void spend(uint64_t work) {
    work_ += work;
    if (work_ > kMaxWork) throw Problem{Status::LimitExceeded, "it takes too many steps"};
  }

  // For a value that is about to be read or has been made. The items of a list are shared, and so cost
  // little.
  Value paid(Value value) {
    spend(value.is(Value::Type::List) ? 16 * uint64_t{value.length()} : value.weight());
    return value;
  }

  void pay_for(const Arguments& arguments) {
    for (const Value& value : arguments.positional) spend(value.weight());
    for (const auto& [name, value] : arguments.named) spend(value.weight());
  }

  Marked text_of(const Node& body, Scope& scope) {
    Marked text;
    execute(body, scope, text);
    return text;
  }

  Flow execute(const Node& node, Scope& scope, Marked& out) {
    const Visit visit(*this, node);
    const std::vector<Node>& parts = node.children;
    switch (node.type) {
      case Type::Body:
        for (const Node& statement : parts) {
          if (const Flow flow = execute(statement, scope, out); flow != Flow::Next) return flow;
        }
        break;
      case Type::Output:
        out.append(paid(evaluate(parts[0], scope)).printed());
        check_weight(out.size());
        break;
      case Type::If:
        for (size_t i = 0; i < parts.size(); i += 2) {
          if (i + 1 == parts.size()) return execute(parts[i], scope, out);
          if (evaluate(parts[i], scope).is_true()) return execute(parts[i + 1], scope, out);
        }
        break;
      case Type::For: loop(parts, scope, out); break;
      case Type::Set: set(parts[0], evaluate(parts[1], scope), scope); break;
      case Type::Macro: scope.variables[node.text] = Value::function(&node); break;
      default: return node.type == Type::Break ? Flow::Break : Flow::Continue;
    }
    return Flow::Next;
  }

  void set(const Node& target, const Value& value, Scope& scope) {
    if (target.type == Type::Attribute) {
      evaluate(target.children[0], scope).set(Value(target.text), value);
    } else {
      assign(target, target.children.size() == 1 ? value : paid(value), scope);
    }
  }

  void loop(const std::vector<Node>& parts, const Scope& scope, Marked& out) {
    Value::Items items;
    for (const Value& item : paid(evaluate(parts[1], scope)).items()) {
      spend(kWorkOfNode);
      if (parts[2].type != Type::Absent) {
        Scope inner{{}, &scope};
        set(parts[0], item, inner);
        if (!evaluate(parts[2], inner).is_true()) continue;
      }
      items.push_back(item);
    }
    for (size_t i = 0; i < items.size(); ++i) {
      spend(16 * kWorkOfNode);
      Scope inner{{{"loop", loop_variable(items, i)}}, &scope};
      set(parts[0], items[i], inner);
      if (execute(parts[3], inner, out) == Flow::Break) break;
    }
    Scope inner{{}, &scope};
    if (items.empty()) execute(parts[4], inner, out);
  }

  Value evaluate(const Node& node, const Scope& scope) {
    const Visit visit(*this, node);
    const auto part = [&](size_t index) { return evaluate(node.children[index], scope); };
    switch (node.type) {
      case Type::Absent: return {};
      case Type::String: return Value(node.text);
      case Type::Integer: return integer_of(node.text);
      case Type::Real: fail_as_unknown("numbers with fractions");
      case Type::Name: return look_up(node.text, &scope);
      case Type::List:
      case Type::Dict: return collection(node, scope);
      case Type::Attribute: return part(0).at(node.text);
      case Type::Not: return Value::boolean(!part(0).is_true());
      case Type::Choice: return part(part(1).is_true() ? 0 : 2);
      case Type::Binary: return binary(node, scope);
      case Type::Call: return paid(call(node, scope));
      case Type::Body: return block(node, scope);
      default: return applied(node, scope);
    }
  }

  Value block(const Node& body, const Scope& scope) {
    Scope inner{{}, &scope};
    return Value(text_of(body, inner));
  }

  Value collection(const Node& node, const Scope& scope) {
    Value::Items items = arguments_of(node, 0, scope).positional;
    if (node.type == Type::List) return Value(std::move(items));
    Value::Members members;
    for (size_t i = 0; i < items.size(); i += 2) members.emplace_back(items[i], items[i + 1]);
    return Value::dict(std::move(members));
  }

  Value binary(const Node& node, const Scope& scope) {
    Value left = evaluate(node.children[0], scope);
    const bool is_logic = node.text == "and" || node.text == "or";
    if (is_logic && left.is_true() == (node.text == "or")) return left;
    Value right = evaluate(node.children[1], scope);
    if (is_logic) return right;
    const bool compares = node.text == "==" || node.text == "!=";
    spend(compares ? std::min(left.weight(), right.weight()) : left.weight() + right.weight());
    return paid(apply_operator(node.text, left, right));
  }

  // An index, a slice, a filter or a test.
  Value applied(const Node& node, const Scope& scope) {
    const Value value = evaluate(node.children[0], scope);
    const Arguments arguments = arguments_of(node, 1, scope);
    pay_for(arguments);
    const Value::Items& given = arguments.positional;
    const bool is_quick = node.type == Type::Index || node.type == Type::Test || node.text == "length";
    if (!is_quick || (value.is(Value::Type::String) && node.type != Type::Test)) paid(value);
    if (node.type == Type::Index) return value.at(given[0]);
    if (node.type == Type::Test) return Value::boolean(apply_test(node.text, value, arguments));
    if (node.type == Type::Filter) return paid(apply_filter(node.text, value, arguments));
    spend(kWorkOfNode * value.length());
    return slice(value, given[0], given[1], given[2]);
  }

  Arguments arguments_of(const Node& node, size_t first, const Scope& scope) {
    Arguments arguments;
    for (size_t i = first; i < node.children.size(); ++i) {
      const Node& argument = node.children[i];
      if (argument.type == Type::Keyword) {
        arguments.named.emplace_back(Value(argument.text), evaluate(argument.children[0], scope));
      } else {
        arguments.positional.push_back(evaluate(argument, scope));
      }
    }
    return arguments;
  }

  Value call(const Node& node, const Scope& scope) {
    const Node& callee = node.children[0];
    const bool is_method = callee.type == Type::Attribute;
    const Value target = evaluate(is_method ? callee.children[0] : callee, scope);
    const Arguments arguments = arguments_of(node, 1, scope);
    if (target.macro() == nullptr) pay_for(arguments);
    if (is_method) return call_method(callee.text, paid(target), arguments);
    if (!target.is(Value::Type::Function)) fail_as_unknown("the function " + shown(callee.text));
    if (target.macro() == nullptr) return call_function(callee.text, arguments);

    const std::vector<Node>& parts = target.macro()->children;
    Scope inner{{}, &top_};
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const Value given = arguments.get(i, parts[i].text);
      spend(kWorkOfNode * (1 + arguments.named.size()));
      inner.variables[parts[i].text] =
          given.is(Value::Type::Undefined) ? evaluate(parts[i].children[0], inner) : given;
    }
    return Value(text_of(parts.back(), inner));
  }

  Scope top_;
  size_t line_ = 1;
  size_t depth_ = 0;
  uint64_t work_ = 0;
};

}  // namespace

Marked render(const Node& body, Variables variables) { return Renderer(std::move(variables)).run(body); }

}  // namespace wick::text::jinja
