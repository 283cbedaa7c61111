#include "text/jinja/expression_parser.h"

#include <algorithm>

#include "text/support/failure.h"

namespace wick::text::jinja {
namespace {

struct Operator {
  size_t level;  // A higher one binds more tightly.
  const char* word;
};

constexpr size_t kNotLevel = 2;
constexpr size_t kComparisonLevel = 3;
constexpr size_t kUnaryLevel = 7;
constexpr Operator kOperators[] = {{0, "or"}, {1, "and"}, {3, "=="}, {3, "!="}, {3, "<"}, {3, "<="},
                                   {3, ">"},  {3, ">="},  {3, "in"}, {4, "+"},  {4, "-"}, {5, "~"},
                                   {6, "*"},  {6, "/"},   {6, "//"}, {6, "%"},  {6, "**"}};

}  // namespace

ExpressionParser::Level::Level(ExpressionParser& parser) : depth_(parser.depth_) {
  constexpr size_t kMostLevels = 48;  // Each takes a dozen frames of the stack.
  if (++depth_ > kMostLevels) fail_at(parser.peek().line, Status::LimitExceeded, "it nests too deeply");
}

const Lexeme& ExpressionParser::peek(size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

bool ExpressionParser::sees(std::string_view word, size_t ahead) const {
  const Lexeme& next = peek(ahead);
  return (next.type == Lexeme::Type::Name || next.type == Lexeme::Type::Symbol) && next.text == word;
}

bool ExpressionParser::skip(std::string_view word) {
  if (!sees(word)) return false;
  ++next_;
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!skip(word)) refuse(shown(word));
}

std::string ExpressionParser::take(Lexeme::Type type, const char* what) {
  if (peek().type != type) refuse(what);
  return lexemes_[next_++].text;
}

void ExpressionParser::refuse(std::string_view wanted) const {
  const std::string found = peek().text.empty() ? "the end" : shown(peek().text);
  fail_at(peek().line, Status::InvalidProgram, std::string(wanted) + " should come before " + found);
}

Node ExpressionParser::node(Type type, std::string text) const {
  return {type, std::move(text), {}, peek().line};
}

Node ExpressionParser::node(Type type, std::string text, Node first) const {
  Node parent = node(type, std::move(text));
  add(parent, std::move(first));
  return parent;
}

void ExpressionParser::add(Node& parent, Node child) const {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > kMaxDepth) fail_at(peek().line, Status::LimitExceeded, "it nests too deeply");
  parent.children.push_back(std::move(child));
}

Node ExpressionParser::expressions() {
  Node first = expression();
  if (!sees(",")) return first;
  Node list = node(Type::List, "", std::move(first));
  while (skip(",") && !sees(")") && peek().type != Lexeme::Type::Close) add(list, expression());
  return list;
}

Node ExpressionParser::expression() {
  const Level level(*this);
  Node value = either();
  while (skip("if")) {
    value = node(Type::Choice, "", std::move(value));
    add(value, either());
    add(value, skip("else") ? expression() : Node());
  }
  return value;
}

std::string ExpressionParser::take_operator(size_t level) {
  if (level == kComparisonLevel && sees("in", 1) && skip("not") && skip("in")) return "not in";
  for (const Operator& known : kOperators) {
    if (known.level == level && skip(known.word)) return known.word;
  }
  return {};
}

Node ExpressionParser::operators(size_t level) {
  if (level == kUnaryLevel) return unary(true);
  if (level == kNotLevel && skip("not")) {
    const Level deeper(*this);
    return node(Type::Not, "", operators(level));
  }
  Node left = operators(level + 1);
  for (bool is_first = true;; is_first = false) {
    std::string word = take_operator(level);
    if (word.empty()) return left;
    if (level == kComparisonLevel && !is_first) {
      fail_at(peek().line, Status::Unsupported, "wick does not know chains of comparisons");
    }
    left = node(Type::Binary, std::move(word), std::move(left));
    add(left, operators(level + 1));
  }
}

Node ExpressionParser::unary(bool with_filters) {
  Node value;
  if (skip("-")) {
    const Level level(*this);
    value = node(Type::Binary, "-", node(Type::Integer, "0"));
    add(value, unary(false));
  } else {
    value = with_suffixes(primary());
  }
  while (with_filters) {
    if (skip("|")) {
      value = node(Type::Filter, take(Lexeme::Type::Name, "a filter"), std::move(value));
      if (skip("(")) arguments(value);
    } else if (skip("is")) {
      value = test(std::move(value));
    } else {
      break;
    }
  }
  return value;
}

Node ExpressionParser::test(Node value) {
  const bool is_negated = skip("not");
  Node result = node(Type::Test, take(Lexeme::Type::Name, "a test"), std::move(value));
  const Lexeme::Type next = peek().type;
  const bool is_name =
      next == Lexeme::Type::Name && !sees("and") && !sees("or") && !sees("else") && !sees("if");
  if (skip("(")) {
    arguments(result);
  } else if (is_name || next == Lexeme::Type::String || next == Lexeme::Type::Integer || sees("[")) {
    add(result, with_suffixes(primary()));
  }
  return is_negated ? node(Type::Not, "", std::move(result)) : std::move(result);
}

Node ExpressionParser::primary() {
  const Lexeme::Type type = peek().type;
  if (type == Lexeme::Type::Name) return node(Type::Name, take(type, ""));
  if (type == Lexeme::Type::Integer) return node(Type::Integer, take(type, ""));
  if (type == Lexeme::Type::Real) return node(Type::Real, take(type, ""));
  if (type == Lexeme::Type::String) {
    Node text = node(Type::String);
    while (peek().type == type) text.text += take(type, "");
    return text;
  }
  if (skip("[")) return sequence(Type::List, "]");
  if (skip("{")) return sequence(Type::Dict, "}");
  if (!skip("(")) refuse("a value");
  Node inner = sees(")") ? node(Type::List) : expressions();
  expect(")");
  return inner;
}

Node ExpressionParser::sequence(Type type, std::string_view end) {
  Node result = node(type);
  while (!skip(end)) {
    add(result, expression());
    if (type == Type::Dict) {
      expect(":");
      add(result, expression());
    }
    if (!sees(end)) expect(",");
  }
  return result;
}

Node ExpressionParser::with_suffixes(Node value) {
  while (true) {
    if (skip("[")) {
      value = subscript(std::move(value));
    } else if (skip("(")) {
      value = node(Type::Call, "", std::move(value));
      arguments(value);
    } else if (!skip(".")) {
      return value;
    } else if (peek().type == Lexeme::Type::Integer) {
      value = node(Type::Index, "", std::move(value));
      add(value, primary());
    } else {
      value = node(Type::Attribute, take(Lexeme::Type::Name, "a name"), std::move(value));
    }
  }
}

Node ExpressionParser::subscript(Node owner) {
  const auto bound = [this] { return sees(":") || sees("]") ? Node() : expression(); };
  Node result = node(Type::Index, "", std::move(owner));
  add(result, sees(":") ? Node() : expression());
  if (skip(":")) {
    result.type = Type::Slice;
    add(result, bound());
    add(result, skip(":") ? bound() : Node());
  }
  expect("]");
  return result;
}

// The opening bracket has been read.
void ExpressionParser::arguments(Node& call) {
  while (!skip(")")) {
    if (sees("=", 1)) {
      std::string name = take(Lexeme::Type::Name, "a name");
      expect("=");
      add(call, node(Type::Keyword, std::move(name), expression()));
    } else {
      add(call, expression());
    }
    if (!sees(")")) expect(",");
  }
}

}  // namespace wick::text::jinja
