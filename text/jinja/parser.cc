#include "text/jinja/expression_parser.h"
#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text::jinja {
namespace {

class Parser : ExpressionParser {
 public:
  explicit Parser(std::string_view source) : ExpressionParser(source) {}

  Node run() {
    Node all = body();
    if (peek().type != Lexeme::Type::End) {
      fail_at(peek().line, Status::InvalidProgram, "the tag " + shown(peek(1).text) + " is out of place");
    }
    return all;
  }

 private:
  void close() { take(Lexeme::Type::Close, "the tag's end"); }

  bool skip_tag(std::string_view name) {
    if (peek().type != Lexeme::Type::OpenBlock || !sees(name, 1)) return false;
    take(Lexeme::Type::OpenBlock, "");
    return skip(name);
  }

  void expect_end(const std::string& name) {
    if (!skip_tag("end" + name)) refuse("{% end" + name + " %}");
    close();
  }

  // Statements, up to a tag that ends or divides a block.
  Node body() {
    const Level level(*this);
    Node result = node(Type::Body);
    while (true) {
      const Lexeme::Type type = peek().type;
      const bool is_block = type == Lexeme::Type::OpenBlock;
      const bool divides =
          is_block && (starts_with(peek(1).text, "end") || sees("else", 1) || sees("elif", 1));
      if (type == Lexeme::Type::End || divides) return result;
      std::string text = take(type, "");
      if (is_block) {
        add(result, statement());
      } else if (type == Lexeme::Type::Text) {
        add(result, node(Type::Output, "", node(Type::String, std::move(text))));
      } else {
        add(result, node(Type::Output, "", expressions()));
        close();
      }
    }
  }

  Node block() {
    close();
    return body();
  }

  Node statement() {
    if (skip("if")) return choice();
    if (skip("for")) return loop();
    if (skip("set")) return assignment();
    if (skip("macro")) return macro();
    if (skip("generation")) {  // With it, transformers notes which text is the assistant's.
      Node inner = block();
      expect_end("generation");
      return inner;
    }
    const std::string name = take(Lexeme::Type::Name, "a statement");
    if (name != "break" && name != "continue") {
      fail_at(peek().line, Status::Unsupported, "wick does not know the statement " + shown(name));
    }
    close();
    return node(name == "break" ? Type::Break : Type::Continue);
  }

  Node choice() {
    Node result = node(Type::If);
    do {
      add(result, expression());
      add(result, block());
    } while (skip_tag("elif"));
    if (skip_tag("else")) add(result, block());
    expect_end("if");
    return result;
  }

  Node names() {
    const bool has_brackets = skip("(");
    Node result = node(Type::List);
    do {
      add(result, node(Type::Name, take(Lexeme::Type::Name, "a name")));
    } while (skip(","));
    if (has_brackets) expect(")");
    return result;
  }

  Node loop() {
    Node result = node(Type::For, "", names());
    expect("in");
    add(result, either());
    add(result, skip("if") ? expression() : Node());
    add(result, block());
    add(result, skip_tag("else") ? block() : node(Type::Body));
    expect_end("for");
    return result;
  }

  Node assignment() {
    Node result = node(Type::Set);
    if (sees(".", 1)) {
      Node owner = node(Type::Name, take(Lexeme::Type::Name, "a name"));
      expect(".");
      add(result, node(Type::Attribute, take(Lexeme::Type::Name, "a name"), std::move(owner)));
    } else {
      add(result, names());
    }
    if (skip("=")) {
      add(result, expressions());
      close();
    } else {
      add(result, block());
      expect_end("set");
    }
    return result;
  }

  Node macro() {
    Node result = node(Type::Macro, take(Lexeme::Type::Name, "a name"));
    expect("(");
    while (!skip(")")) {
      std::string name = take(Lexeme::Type::Name, "a parameter");
      add(result, node(Type::Keyword, std::move(name), skip("=") ? expression() : Node()));
      if (!sees(")")) expect(",");
    }
    add(result, block());
    expect_end("macro");
    return result;
  }
};

}  // namespace

Node parse(std::string_view source) { return Parser(source).run(); }

}  // namespace wick::text::jinja
