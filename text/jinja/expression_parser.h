#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/jinja/syntax.h"

namespace wick::text::jinja {

/// Reads lexemes, and Jinja's expressions from them. The parser of statements builds on it.
class ExpressionParser {
 protected:
  using Type = Node::Type;

  /// Counts one level of recursion.
  class Level {
   public:
    explicit Level(ExpressionParser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    size_t& depth_;
  };

  explicit ExpressionParser(std::string_view source) : lexemes_(lex(source)) {}

  const Lexeme& peek(size_t ahead = 0) const;
  /// For a name or a symbol.
  bool sees(std::string_view word, size_t ahead = 0) const;
  bool skip(std::string_view word);
  void expect(std::string_view word);
  std::string take(Lexeme::Type type, const char* what);
  [[noreturn]] void refuse(std::string_view wanted) const;

  Node node(Type type, std::string text = {}) const;
  Node node(Type type, std::string text, Node first) const;
  void add(Node& parent, Node child) const;

  Node expression();
  /// One with no `if` at its top.
  Node either() { return operators(0); }
  /// One, or a List of several with commas between them.
  Node expressions();

 private:
  Node operators(size_t level);
  std::string take_operator(size_t level);
  Node unary(bool with_filters);
  Node primary();
  Node sequence(Type type, std::string_view end);
  Node with_suffixes(Node value);
  Node subscript(Node owner);
  Node test(Node value);
  void arguments(Node& call);

  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
  size_t depth_ = 0;
};

}  // namespace wick::text::jinja
