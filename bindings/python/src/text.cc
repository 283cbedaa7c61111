// wick::text. wick.text makes the callers of an object take turns, so only cancel() overlaps another call.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include <wick/text.h>

#include "bindings/python/src/interrupt.h"
#include "bindings/python/src/model.h"

namespace wick::python {
namespace {

using text::Conversation;
using text::Role;
using text::Token;
using text::Tokenizer;
using text::Transcriber;

// A role is its number in text::Role.
using Messages = std::vector<std::pair<uint8_t, std::string>>;

// A conversation or a transcriber.
template <class Object>
class Held {
 public:
  Held(HeldModel model, Object object) : model_(std::move(model)), object_(std::move(object)) {}

  /// Calls one of its functions without the GIL.
  template <class Function, class... Arguments>
  auto call(Function function, const Arguments&... arguments) {
    return take(without_gil([&] { return std::invoke(function, *object_, arguments...); }));
  }

  auto next() {
    const CancelOnInterrupt interruptible(*object_);
    return call(&Object::next);
  }

  void cancel() { object_->cancel(); }
  const HeldModel& model() const { return model_; }

 private:
  HeldModel model_;
  WithThreads<Object> object_;
};

void define_tokenizer(nb::module_& module) {
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def_static(
          "load",
          [](const nb::bytes& path) {
            return take(without_gil([name = std::string(view_of(path))] { return Tokenizer::load(name); }));
          })
      .def("encode",
           [](const Tokenizer& self, std::string_view text, bool add_special, bool parse_special) {
             text::EncodeOptions options;
             options.add_special = add_special;
             options.parse_special = parse_special;
             return take(without_gil([&] { return self.encode(text, options); }));
           })
      .def("decode",
           [](const Tokenizer& self, const std::vector<Token>& tokens, bool keep_special) {
             return take(without_gil([&] { return self.decode(tokens, keep_special); }));
           })
      .def("encode_chat",
           [](const Tokenizer& self, const Messages& given, std::string_view chat_template) {
             std::vector<text::Message> messages;
             for (const auto& [role, text] : given) messages.push_back({static_cast<Role>(role), text});
             return take(without_gil([&] { return self.encode_chat(messages, chat_template); }));
           })
      .def("size", &Tokenizer::size)
      .def("find", [](const Tokenizer& self, std::string_view name) { return take(self.find(name)); });
}

using Chat = Held<Conversation>;

Chat start_chat(const HeldModel& model, const Tokenizer& tokenizer, std::string chat_template,
                bool drop_oldest_turns, bool speculate, size_t context, size_t threads) {
  text::ConversationOptions options;
  options.chat_template = std::move(chat_template);
  options.drop_oldest_turns = drop_oldest_turns;
  options.speculate = speculate;
  options.context = context;
  options.threads = threads;
  return {model, take(without_gil([&] { return Conversation::start(model.model, tokenizer, options); }))};
}

void ask(Chat& self, std::string_view text, float temperature, size_t top_k, float top_p,
         float repetition_penalty, std::optional<uint64_t> seed, size_t max_tokens,
         std::vector<std::string> stop) {
  text::Sampling sampling;
  sampling.temperature = temperature;
  sampling.top_k = top_k;
  sampling.top_p = top_p;
  sampling.repetition_penalty = repetition_penalty;
  sampling.seed = seed;
  sampling.max_tokens = max_tokens;
  sampling.stop = std::move(stop);
  self.call(&Conversation::ask, text, sampling);
}

// The fields of a wick.text.ReplyInfo, with the finish as its number.
nb::tuple reply_info(Chat& self) {
  const text::ReplyInfo info = self.call(&Conversation::reply_info);
  return nb::make_tuple(static_cast<int>(info.finish), info.prompt_tokens, info.read_tokens,
                        info.reply_tokens, info.guessed_tokens, info.dropped_messages, info.context);
}

Messages messages(Chat& self) {
  Messages list;
  for (text::Message& message : self.call(&Conversation::messages))
    list.emplace_back(static_cast<uint8_t>(message.role), std::move(message.text));
  return list;
}

void define_conversation(nb::module_& module) {
  nb::class_<Chat>(module, "Conversation")
      .def_static("start", start_chat)
      .def("add", [](Chat& self, uint8_t role,
                     std::string_view text) { self.call(&Conversation::add, static_cast<Role>(role), text); })
      .def("ask", ask)
      .def("next", &Chat::next)
      .def("cancel", &Chat::cancel)
      .def("reply_info", reply_info)
      .def("messages", messages)
      .def("rewind", [](Chat& self, size_t count) { self.call(&Conversation::rewind, count); })
      .def("fork", [](Chat& self) { return Chat(self.model(), self.call(&Conversation::fork)); })
      .def("save", [](Chat& self) { return copy_to_bytes(self.call(&Conversation::save)); })
      .def("restore",
           [](Chat& self, const nb::bytes& saved) { self.call(&Conversation::restore, bytes_of(saved)); });
}

using Speech = Held<Transcriber>;

Speech start_speech(const HeldModel& model, const Tokenizer& tokenizer, std::string language,
                    size_t threads) {
  text::TranscriberOptions options;
  options.language = std::move(language);
  options.threads = threads;
  return {model, take(without_gil([&] { return Transcriber::start(model.model, tokenizer, options); }))};
}

void open_samples(Speech& self,
                  const nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>& frames,
                  uint32_t sample_rate) {
  self.call(&Transcriber::open_samples, Span<const float>(frames.data(), frames.size()), sample_rate,
            static_cast<uint32_t>(frames.shape(1)));
}

// The fields of a wick.text.Segment, or None after the last.
nb::object next_segment(Speech& self) {
  const std::optional<text::Segment> segment = self.next();
  if (!segment) return nb::none();
  return nb::make_tuple(segment->text, segment->start, segment->end, segment->duration);
}

void define_transcriber(nb::module_& module) {
  nb::class_<Speech>(module, "Transcriber")
      .def_static("start", start_speech)
      .def("open", [](Speech& self,
                      const nb::bytes& path) { self.call(&Transcriber::open, std::string(view_of(path))); })
      .def("open_wav",
           [](Speech& self, const nb::bytes& wav) { self.call(&Transcriber::open_wav, bytes_of(wav)); })
      .def("open_samples", open_samples)
      .def("next", next_segment)
      .def("cancel", &Speech::cancel);
}

}  // namespace

void define_text(nb::module_& module) {
  define_tokenizer(module);
  define_conversation(module);
  define_transcriber(module);
}

}  // namespace wick::python
