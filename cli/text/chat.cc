#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>

#include "cli/optimize/progress.h"
#include "cli/run/job.h"
#include "cli/text/text_model.h"

namespace wick::cli {
namespace {

using text::Conversation;

constexpr size_t kMaxLineBytes = 16 << 20;
// A terminal drops what is typed or pasted beyond this, and says nothing.
constexpr size_t kTerminalLineBytes = 4095;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// While it lives, Ctrl-C ends the reply. A second one ends the program.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(Conversation& conversation) {
    target = &conversation;
    struct sigaction action = {};
    action.sa_handler = [](int /*signal*/) { target.load()->cancel(); };  // It only sets atomic flags.
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, &before_);
  }
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt() { sigaction(SIGINT, &before_, nullptr); }

 private:
  static inline std::atomic<Conversation*> target{nullptr};  // A handler has no other way to it.
  struct sigaction before_ = {};
};

// It reads a little past the library's limit, which then gives the error.
Result<std::string> read_template(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string source(size_t{1} << 20, '\0');
  source.resize(
      static_cast<size_t>(file.read(source.data(), static_cast<std::streamsize>(source.size())).gcount()));
  if (!source.empty()) return source;
  return Error(Status::IoError,
               format("cannot read a chat template from '{}'.\nCheck the path, and that the file "
                      "is not empty.",
                      path));
}

Result<Conversation> start(const ChatOptions& options, const Console& console) {
  Progress progress(console);
  progress.show("Loading the model");
  text::ConversationOptions settings;
  settings.drop_oldest_turns = options.drop_oldest;
  settings.speculate = !options.no_speculation;
  settings.context = static_cast<size_t>(options.context);
  settings.threads = static_cast<size_t>(options.files.threads);
  if (!options.template_file.empty()) {
    const Result<std::string> source = read_template(options.template_file);
    if (!source) return source.error();
    settings.chat_template = *source;
  }
  const Result<TextModel> loaded = load_text_model(options.files);
  if (!loaded) return loaded.error();
  return Conversation::start(loaded->model, loaded->tokenizer, settings);
}

// Gives false at the end of the input. CRLF makes an empty line too, which callers skip. A line past the
// limit is cut a little after it, and so is refused.
bool read_line(std::string& line) {
  line.clear();
  char next = 0;
  while (line.size() <= kMaxLineBytes + 4 && std::cin.get(next) && next != '\n' && next != '\r') line += next;
  return std::cin || !line.empty();
}

std::string message_in(std::string line) {
  if (line.size() <= kMaxLineBytes) line.erase(line.find_last_not_of(" \t") + 1);
  if (line.compare(0, kByteOrderMark.size(), kByteOrderMark) == 0) line.erase(0, kByteOrderMark.size());
  return line;
}

class Talk {
 public:
  Talk(Conversation& conversation, const ChatOptions& options, const Console& console)
      : conversation_(conversation), options_(options), console_(console) {}

  Result<void> answer(const std::string& message) {
    const Stopwatch clock;
    double first_ms = -1;
    const Result<std::string> reply =
        conversation_.reply(message, options_.sampling, [&](std::string_view piece) {
          if (first_ms < 0) first_ms = clock.milliseconds();
          if (!(console_.out << harmless(piece) << std::flush)) conversation_.cancel();
        });
    if (reply || first_ms >= 0) console_.out << '\n' << std::flush;
    if (!reply) return reply.error();
    const Result<text::ReplyInfo> info = conversation_.reply_info();
    if (!info) return info.error();
    report(*info, first_ms < 0 ? clock.milliseconds() : first_ms, clock.milliseconds());
    return {};
  }

  // Here an error ends only the turn.
  void with_person() {
    console_.err << "Ctrl-C stops a reply, /undo takes back the last turn, and Ctrl-D ends the chat.\n";
    for (std::string line; console_.out && console_.err << "\n> " << std::flush && read_line(line);) {
      if (line.size() >= kTerminalLineBytes) {
        console_.error(
            format("the terminal has cut this line at {} bytes.\nPass a long message with --prompt.",
                   kTerminalLineBytes));
        continue;
      }
      const std::string message = message_in(line);
      if (message.empty()) continue;
      const CancelOnInterrupt interrupt(conversation_);
      const Result<void> done = message == "/undo" ? undo() : answer(message);
      if (!done) console_.error(done.error().message());
    }
    console_.err << '\n';
  }

 private:
  Result<void> undo() {
    const Result<std::vector<text::Message>> messages = conversation_.messages();
    if (!messages) return messages.error();
    if (messages->size() < 2) return Error(Status::InvalidArgument, "there is no turn to take back");
    return conversation_.rewind(messages->size() - 2);
  }

  void report(const text::ReplyInfo& info, double first_ms, double all_ms) {
    if (info.dropped_messages > dropped_) {
      console_.note(format("the model no longer sees the oldest {} messages", info.dropped_messages));
    }
    dropped_ = info.dropped_messages;
    if (!options_.stats) return;
    console_.note(format("read {} of {} tokens in {} ms, and wrote {} in {} ms, of which {} were guessed",
                         info.read_tokens, info.prompt_tokens, static_cast<int64_t>(first_ms),
                         info.reply_tokens, static_cast<int64_t>(all_ms - first_ms), info.guessed_tokens));
  }

  Conversation& conversation_;
  const ChatOptions& options_;
  const Console& console_;
  size_t dropped_ = 0;
};

}  // namespace

Status chat(const ChatOptions& options, const Console& console, Diagnostic& diag) {
  Result<Conversation> conversation = start(options, console);
  WICK_TRY(status_of(conversation, diag));
  if (!options.system.empty())
    WICK_TRY(status_of(conversation->add(text::Role::System, options.system), diag));

  Talk talk(*conversation, options, console);
  if (!options.prompts.empty()) {
    for (const std::string& prompt : options.prompts) WICK_TRY(status_of(talk.answer(prompt), diag));
  } else if (console.err_is_terminal && isatty(STDIN_FILENO) == 1) {
    talk.with_person();
  } else {
    for (std::string line; console.out && read_line(line);) {
      const std::string message = message_in(line);
      if (!message.empty()) WICK_TRY(status_of(talk.answer(message), diag));
    }
  }
  return Status::Ok;
}

}  // namespace wick::cli
