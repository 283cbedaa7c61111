// The part of Jinja that chat templates use, with the settings that transformers gives it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <wick/status.h>

namespace wick::text::jinja {

struct Lexeme {
  enum class Type : uint8_t { Text, OpenOutput, OpenBlock, Close, Name, Integer, Real, String, Symbol, End };

  Type type;
  std::string text;
  size_t line;
};

/// The last one has Type::End. Comments and the spaces that tags strip are gone.
std::vector<Lexeme> lex(std::string_view source);

struct Node {
  // The comments list the children.
  enum class Type : uint8_t {
    Body,      // Statements.
    Output,    // A value.
    If,        // Pairs of a condition and a body, and perhaps a last body.
    For,       // Names, the items, a condition or Absent, the body, the body for no items.
    Set,       // Names or an Attribute, then a value or a Body.
    Macro,     // A Keyword for each parameter, with its default or Absent, then the body.
    Break,     //
    Continue,  //

    Absent,     // A part that is left out.
    String,     //
    Integer,    //
    Real,       //
    Name,       //
    List,       // The items.
    Dict,       // Keys and values in turn.
    Attribute,  // The owner.
    Index,      // The owner and the index.
    Slice,      // The owner, start, stop and step.
    Call,       // What is called, then the arguments.
    Filter,     // The value, then the arguments.
    Test,       // The value, then the arguments.
    Keyword,    // The value.
    Not,        // The operand.
    Binary,     // The two operands.
    Choice,     // The value, the condition, and the other value or Absent.
  };

  Type type = Type::Absent;
  std::string text;  ///< A name, an operator or a literal.
  std::vector<Node> children;
  size_t line = 0;
  size_t height = 1;
};

/// The most that a template's nodes, and its macros' calls, may nest.
inline constexpr size_t kMaxDepth = 200;

Node parse(std::string_view source);

/// `problem` is like "the filter 'foo' is not one that wick knows".
[[noreturn]] void fail_at(size_t line, Status code, std::string_view problem);

}  // namespace wick::text::jinja
