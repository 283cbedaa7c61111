// The commands that need wick::text.
#pragma once

#include <string>
#include <vector>

#include <wick/status.h>
#include <wick/text/conversation.h>

#include "cli/io/console.h"

namespace wick::cli {

struct TextModelOptions {
  std::string model;
  std::string tokenizer;
  std::vector<std::string> data;
  int threads = 0;
};

struct ChatOptions {
  TextModelOptions files;
  std::vector<std::string> prompts;  // With none, the lines of standard input.
  std::string system;                // Empty for none, as is the next.
  std::string template_file;
  text::Sampling sampling;
  int context = 0;
  bool drop_oldest = false;
  bool no_speculation = false;
  bool stats = false;
};

struct TranscribeOptions {
  TextModelOptions files;
  std::string recording;
  std::string language;
};

Status chat(const ChatOptions& options, const Console& console, Diagnostic& diag);
Status transcribe(const TranscribeOptions& options, const Console& console, Diagnostic& diag);

}  // namespace wick::cli
