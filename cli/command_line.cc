// The only file that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "api/attempt.h"
#include "api/threads/cores.h"
#include "cli/commands.h"
#include "cli/embed/cpp_text.h"
#include "cli/limit_flag.h"
#include "cli/size_flag.h"
#if WICK_TEXT
#include "cli/text/text_commands.h"
#endif

namespace wick::cli {
namespace {

constexpr int kMaxRuns = 10'000'000;

constexpr char kInputHelp[] =
    "An input X is a .npy file, a raw file of the declared size, or a literal such as 3, -0.5 or true.\n"
    "With no --input, tensors are filled with ones.";

struct Command {
  const CLI::App* parser;
  std::function<Status(const Console&, Diagnostic&)> run;
};

// The options live in the Command, where the parser fills them in.
template <class Options>
Command add_command(CLI::App& app, const char* name, const char* summary,
                    void (*add_flags)(CLI::App&, Options&),
                    Status (*run)(const Options&, const Console&, Diagnostic&)) {
  const auto options = std::make_shared<Options>();
  CLI::App* parser = app.add_subcommand(name, summary);
  add_flags(*parser, *options);
  return {parser, [=](const Console& console, Diagnostic& diag) { return run(*options, console, diag); }};
}

// Each use of the flag takes one value, so MODEL may follow it.
void add_repeated(CLI::App& parser, const char* flag, const char* value_name,
                  std::vector<std::string>& values, const char* help) {
  parser.add_option(flag, values, help)->type_name(value_name)->allow_extra_args(false);
}

void add_count(CLI::App& parser, const char* flag, int most, int& count, const std::string& help) {
  const auto check = [most](const std::string& text) {
    const bool is_decimal = !text.empty() && text.size() < 10 && text[0] != '0' &&
                            text.find_first_not_of("0123456789") == std::string::npos;
    return is_decimal && std::stoi(text) <= most ? ""
                                                 : format("'{}' is not a number from 1 to {}", text, most);
  };
  parser.add_option(flag, count, help)->type_name("N")->check(check);
}

void add_model(CLI::App& parser, std::string& path) {
  parser.add_option("MODEL", path, "A program (.pte) or a bundled program (.bpte)")
      ->type_name("")
      ->required();
}

CLI::Option* add_size(CLI::App& parser, const char* flag, uint64_t& limit, const char* help) {
  const auto set = [&limit](const std::string& text) { limit = parse_size(text).value_or(0); };
  const auto check = [](const std::string& text) {
    return parse_size(text) ? "" : format("'{}' is not a size such as 4096, 64K, 512M or 1.5G", text);
  };
  return parser.add_option_function<std::string>(flag, set, help)->type_name("SIZE")->check(check);
}

void add_memory_limit(CLI::App& parser, uint64_t& limit) {
  add_size(parser, "--memory-limit", limit, "Fit the tensors in this, such as 512M, or fail");
}

void add_limits(CLI::App& parser, Limits& limits) {
  const auto set = [&limits](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) set_limit(setting, limits);
  };
  const auto check = [](const std::string& setting) {
    Limits unused;
    return set_limit(setting, unused);
  };
  parser
      .add_option_function<std::vector<std::string>>(
          "--limit", set, "Change a limit, such as arena_bytes=2G; repeat it for each")
      ->type_name("NAME=N")
      ->allow_extra_args(false)
      ->check(check);
}

void add_etdump_flags(CLI::App& parser, TraceOptions& options) {
  CLI::Option* etdump = parser
                            .add_option("--etdump", options.etdump,
                                        "Write an ETDump for ExecuTorch's Inspector; implies --as-is")
                            ->type_name("FILE");
  const auto check = [](const std::string& text) {
    return text == "outputs" || text == "all" ? "" : format("'{}' is neither outputs nor all", text);
  };
  parser
      .add_option("--etdump-values", options.etdump_values,
                  "Also write tensors, to FILE.bin: the method's outputs, or all results")
      ->type_name("outputs|all")
      ->check(check)
      ->needs(etdump);
  add_size(parser, "--etdump-limit", options.etdump_limit, "The most that FILE or FILE.bin may hold")
      ->needs(etdump);
}

void add_run_flags(CLI::App& parser, RunOptions& options) {
  add_model(parser, options.model);
  parser.add_option("--method", options.method, "The method to run (default: forward, or the only one)")
      ->type_name("NAME");
  add_repeated(parser, "--input", "[NAME=]X", options.inputs,
               "An input; repeat it for each, in order or by name");
  add_repeated(parser, "--data", "FILE.ptd", options.data, "External weights; repeat it for each file");
  parser.add_option("--output-dir", options.output_dir, "Write the outputs as DIR/output_0.npy and so on")
      ->type_name("DIR");
  add_count(parser, "--threads", kMaxThreads, options.threads,
            "Threads to use (default: the performance cores)");
  parser.add_flag("--as-is", options.as_is, "Run the model as it was exported, without optimizing it");
  add_memory_limit(parser, options.memory_limit);
  add_limits(parser, options.limits);
  parser.add_flag("--profile", options.trace.profile, "Show where the time went, by operator");
  parser.add_option("--trace", options.trace.timeline, "Write a timeline that Perfetto opens")
      ->type_name("FILE");
  add_etdump_flags(parser, options.trace);
  parser.footer(kInputHelp);
}

void add_bench_flags(CLI::App& parser, BenchOptions& options) {
  add_run_flags(parser, options.run);
  // The Inspector merges repeated runs, and refuses them if their values differ.
  parser.remove_option(parser.get_option("--etdump-values"));
  add_count(parser, "--runs", kMaxRuns, options.runs, format("Runs to time (default: {})", options.runs));
  parser.add_flag("--json", options.json, "Print one JSON object");
}

void add_optimize_flags(CLI::App& parser, OptimizeOptions& options) {
  add_model(parser, options.model);
  parser.add_option("-o,--output", options.output, "Where to save the result, which may be MODEL itself")
      ->type_name("OUT")
      ->required();
  const auto check = [](const std::string& text) {
    return text == "auto" || text == "xnnpack" || text == "portable"
               ? ""
               : format("'{}' is not auto, xnnpack or portable", text);
  };
  parser
      .add_option("--backend", options.backend,
                  "auto (default) for the fastest; xnnpack to use no fused operator; portable for firmware")
      ->type_name("NAME")
      ->check(check);
  parser.add_flag("--for-executorch", options.for_executorch, "Write only what ExecuTorch's runtime can run");
  add_memory_limit(parser, options.memory_limit);
  add_limits(parser, options.limits);
  add_repeated(parser, "--data", "FILE.ptd", options.data, "External weights that may be rewritten into OUT");
}

void add_inspect_flags(CLI::App& parser, InspectOptions& options) {
  add_model(parser, options.model);
  add_repeated(parser, "--data", "FILE.ptd", options.data, "External weights; repeat it for each file");
  add_count(parser, "--threads", kMaxThreads, options.threads,
            "Threads to size the scratch for (default: the performance cores)");
  parser.add_flag("--json", options.json, "Print one JSON object");
  parser.add_option("--memory-map", options.memory_map, "Draw the memory plan, as offset against time")
      ->type_name("FILE.svg");
  add_limits(parser, options.limits);
}

void add_tolerance(CLI::App& parser, const char* flag, double& tolerance, const char* help) {
  const auto check = [](const std::string& text) {
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    const bool is_valid = !text.empty() && *end == '\0' && std::isfinite(number) && number >= 0;
    return is_valid ? "" : format("'{}' is not a number of 0 or more, such as 1e-3", text);
  };
  parser.add_option(flag, tolerance, format("{} (default: {})", help, tolerance))
      ->type_name("X")
      ->check(check);
}

void add_verify_flags(CLI::App& parser, VerifyOptions& options) {
  add_model(parser, options.model);
  parser.add_option("--method", options.method, "The method to run (default: forward, or the only one)")
      ->type_name("NAME");
  add_repeated(parser, "--input", "[NAME=]X", options.inputs, "An input, for a .pte; repeat it for each");
  add_repeated(parser, "--expect", "[NAME=]X", options.expected, "An expected output; repeat it for each");
  parser.add_flag("--layers", options.layers,
                  "Compare the optimized model with the exported one, and name the first layer that differs");
  add_tolerance(parser, "--rtol", options.tolerance.rtol, "Relative tolerance");
  add_tolerance(parser, "--atol", options.tolerance.atol, "Absolute tolerance");
  add_repeated(parser, "--data", "FILE.ptd", options.data, "External weights; repeat it for each file");
  parser.add_flag("--as-is", options.as_is, "Run the model as it was exported, without optimizing it");
  add_limits(parser, options.limits);
  add_etdump_flags(parser, options.trace);
  parser.footer("A float passes if |actual - expected| <= atol + rtol * |expected|. Others must be equal.");
}

void add_embed_flags(CLI::App& parser, EmbedOptions& options) {
  add_model(parser, options.model);
  parser.add_option("-o,--output", options.output_dir, "Where to write wick_NAME.h and wick_NAME.cc")
      ->type_name("DIR")
      ->required();
  const auto check = [](const std::string& text) {
    return !text.empty() && text == identifier_from(text)
               ? ""
               : format("'{}' is not a name of letters and digits, with single underscores between", text);
  };
  parser.add_option("--name", options.name, "Tells the models of one image apart (default: MODEL's name)")
      ->type_name("NAME")
      ->check(check);
  add_repeated(parser, "--data", "FILE.ptd", options.data,
               "External weights to embed; repeat it for each file");
  parser.add_flag("--as-is", options.as_is, "Do not optimize or compile a quantized model");
  parser.add_flag("--c", options.for_c, "Add entry points for C, with static memory");
  add_memory_limit(parser, options.memory_limit);
}

#if WICK_TEXT
void add_text_model(CLI::App& parser, TextModelOptions& options) {
  add_model(parser, options.model);
  parser.add_option("--tokenizer", options.tokenizer, "The model's folder from Hugging Face")
      ->type_name("DIR")
      ->required();
  add_repeated(parser, "--data", "FILE.ptd", options.data, "External weights; repeat it for each file");
  add_count(parser, "--threads", kMaxThreads, options.threads,
            "Threads to use (default: the performance cores)");
}

// `range` says in words what `allows` does.
void add_real(CLI::App& parser, const char* flag, float& value, bool (*allows)(float), const char* range,
              const char* help) {
  const auto check = [=](const std::string& text) {
    char* end = nullptr;
    const float number = std::strtof(text.c_str(), &end);
    const bool is_valid = !text.empty() && *end == '\0' && std::isfinite(number) && allows(number);
    return is_valid ? "" : format("'{}' is not a number {}", text, range);
  };
  parser.add_option(flag, value, format("{} (default: {})", help, double{value}))
      ->type_name("X")
      ->check(check);
}

void add_whole(CLI::App& parser, const char* flag, const std::function<void(uint64_t)>& set,
               const char* help) {
  const auto check = [](const std::string& text) {
    const bool is_valid =
        !text.empty() && text.size() < 20 && text.find_first_not_of("0123456789") == text.npos;
    return is_valid ? "" : format("'{}' is not a whole number of up to 19 digits", text);
  };
  const auto parse = [set](const std::string& text) { set(std::stoull(text)); };
  parser.add_option_function<std::string>(flag, parse, help)->type_name("N")->check(check);
}

void add_sampling_flags(CLI::App& parser, text::Sampling& sampling) {
  const auto setter = [](size_t& count) {
    return [&count](uint64_t value) { count = static_cast<size_t>(std::min<uint64_t>(value, SIZE_MAX)); };
  };
  sampling.temperature = 0.7F;
  add_real(
      parser, "--temperature", sampling.temperature, [](float x) { return x >= 0; }, "of 0 or more",
      "0 always takes the likeliest token");
  add_whole(parser, "--top-k", setter(sampling.top_k),
            "Choose among the N likeliest tokens (default: 0, for all)");
  add_real(
      parser, "--top-p", sampling.top_p, [](float x) { return x > 0 && x <= 1; }, "above 0 and at most 1",
      "Choose among the fewest tokens whose probabilities add up to X");
  add_real(
      parser, "--repetition-penalty", sampling.repetition_penalty, [](float x) { return x > 0; }, "above 0",
      "Above 1, tokens that have come before are less likely");
  add_whole(
      parser, "--seed", [&sampling](uint64_t seed) { sampling.seed = seed; },
      "The same seed gives the same replies");
  add_whole(parser, "--max-tokens", setter(sampling.max_tokens),
            "The most in a reply (default: 0, for no limit)");
  add_repeated(parser, "--stop", "TEXT", sampling.stop, "End a reply before this text; repeat it for each");
}

void add_chat_flags(CLI::App& parser, ChatOptions& options) {
  add_text_model(parser, options.files);
  add_repeated(parser, "--prompt", "TEXT", options.prompts, "Answer this and exit; repeat it for more turns");
  parser.add_option("--system", options.system, "The system message")->type_name("TEXT");
  parser
      .add_option("--chat-template", options.template_file,
                  "A chat format in Jinja, in place of the folder's")
      ->type_name("FILE");
  add_sampling_flags(parser, options.sampling);
  add_count(parser, "--context", 100'000'000, options.context,
            "The most tokens that the model is given (default: all that it has room for)");
  parser.add_flag("--drop-oldest", options.drop_oldest, "Forget the oldest turns when the context is full");
  parser.add_flag("--no-speculation", options.no_speculation,
                  "Do not guess tokens from the conversation's text");
  parser.add_flag("--stats", options.stats, "Count and time the tokens of each turn");
  parser.footer("With no --prompt, each line of standard input is a message.");
}

void add_transcribe_flags(CLI::App& parser, TranscribeOptions& options) {
  add_text_model(parser, options.files);
  parser.add_option("WAV", options.recording, "A recording of any rate and length")
      ->type_name("")
      ->required();
  parser.add_option("--language", options.language, "What is spoken, such as en (default: the model tells)")
      ->type_name("CODE");
}
#endif

int usage_error(const CLI::App& app, const std::string& problem, const Console& console) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  console.error(
      format("{}\nSee 'wick {}--help'.", problem, chosen.empty() ? "" : chosen[0]->get_name() + " "));
  return kExitUsage;
}

int dispatch(const std::vector<std::string>& arguments, const Console& console) {
  CLI::App app("Runs PyTorch models that were exported as ExecuTorch programs.", "wick");
  app.set_version_flag("--version", "wick " WICK_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  const Command commands[] = {
    add_command(app, "run", "Run a method once, and show or save its outputs", add_run_flags, run),
    add_command(app, "bench", "Measure a method's time and memory", add_bench_flags, bench),
    add_command(app, "optimize", "Save a model in the form that runs fastest", add_optimize_flags, optimize),
    add_command(app, "inspect", "Show what a model takes, gives and needs", add_inspect_flags, inspect),
    add_command(app, "verify", "Compare a model's results with expected ones", add_verify_flags, verify),
    add_command(app, "embed", "Write a model as C++ for firmware, with its exact sizes", add_embed_flags,
                embed),
#if WICK_TEXT
    add_command(app, "chat", "Talk with a language model", add_chat_flags, chat),
    add_command(app, "transcribe", "Turn speech into text with Whisper", add_transcribe_flags, transcribe),
#endif
  };
  app.footer("Exit status: 0 success, 1 a bad model, a bad input or a mismatch, 2 wrong usage.");

  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version, console.out, console.err);
  } catch (const CLI::ParseError& error) {
    return usage_error(app, error.what(), console);
  }

  std::string names;
  for (const Command& command : commands) {
    names += (names.empty() ? "" : ", ") + command.parser->get_name();
    if (!command.parser->parsed()) continue;
    const Result<void> done = attempt([&](Diagnostic& diag) { return command.run(console, diag); });
    if (!done) console.error(done.error().message());
    return done ? kExitSuccess : kExitFailure;
  }
  return usage_error(app, "a command is required: " + names, console);
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments, const Console& console) {
  int status = kExitFailure;
  try {
    status = dispatch(arguments, console);
  } catch (const std::bad_alloc&) {
    console.err << "error: no memory\n";
  }
  if (console.out.flush() || status != kExitSuccess) return status;
  console.error("cannot write to standard output.\nCheck that it is open, and that its disk has room.");
  return kExitFailure;
}

}  // namespace wick::cli
