// Turns names and bytes from a model into C++ that is safe to compile, whatever they hold.
#pragma once

#include <string>
#include <string_view>

#include <wick/span.h>

namespace wick::cli {

/// The runs of ASCII letters and digits in `text`, joined by underscores and cut to a usable length. It may
/// be empty or a keyword, so it needs a prefix.
std::string identifier_from(std::string_view text);

std::string in_capitals(std::string identifier);

/// With its quotes.
std::string string_literal(std::string_view text);

/// Appends the lines that go between an array's braces.
void append_elements(Bytes bytes, std::string& code);

}  // namespace wick::cli
