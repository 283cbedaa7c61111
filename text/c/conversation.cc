#include <wick/text/conversation.h>

#include "text/c/arguments.h"

using namespace wick::text;  // NOLINT(google-build-using-namespace): C's names are outside of it.

namespace {

const wick::c::HandleType kConversationType{"wick_conversation", wick::c::destroy<Conversation>};

static_assert(WICK_ROLE_ASSISTANT == static_cast<int>(Role::Assistant));
static_assert(WICK_FINISH_FAILED == static_cast<int>(Finish::Failed));

template <class Step>
wick_status with_conversation(const wick_conversation* handle, Step step) {
  return c_call<Conversation>(kConversationType, handle, step);
}

Sampling sampling_of(const wick_sampling& given) {
  Sampling sampling;
  sampling.temperature = given.temperature;
  sampling.top_k = given.top_k;
  if (given.top_p != 0) sampling.top_p = given.top_p;
  if (given.repetition_penalty != 0) sampling.repetition_penalty = given.repetition_penalty;
  if (given.has_seed != 0) sampling.seed = given.seed;
  sampling.max_tokens = given.max_tokens;
  for (const char* stop : span_of(given.stop, given.stop_count, "stop")) {
    sampling.stop.emplace_back(&needed(stop, "stop"));
  }
  return sampling;
}

// The structs, and then their texts.
wick_message* messages_for_caller(const std::vector<Message>& messages) {
  size_t bytes = messages.size() * sizeof(wick_message);
  for (const Message& message : messages) bytes += message.text.size() + 1;
  auto* list = static_cast<wick_message*>(copy_for_caller(nullptr, 0, bytes));
  auto* text = reinterpret_cast<char*>(list + messages.size());
  for (size_t i = 0; i < messages.size(); ++i) {
    list[i] = {static_cast<wick_role>(messages[i].role), text, messages[i].text.size()};
    text = std::copy(messages[i].text.begin(), messages[i].text.end(), text) + 1;
  }
  return list;
}

}  // namespace

wick_status wick_conversation_start(const wick_model* model, const wick_tokenizer* tokenizer,
                                    const wick_conversation_options* options,
                                    wick_conversation** conversation) {
  return make_handle(kConversationType, conversation, "conversation", [&] {
    const wick_conversation_options given = options_of(options, "wick_conversation_options");
    ConversationOptions chosen;
    if (given.chat_template != nullptr) chosen.chat_template = given.chat_template;
    chosen.drop_oldest_turns = given.drop_oldest_turns != 0;
    chosen.speculate = given.no_speculation == 0;
    chosen.context = given.context;
    chosen.threads = given.threads;
    const wick::Model loaded = must(wick::c::model_of(model));
    return must(Conversation::start(loaded, tokenizer_of(tokenizer), chosen));
  });
}

wick_status wick_conversation_free(wick_conversation* conversation) {
  return free_handle(kConversationType, conversation);
}

wick_status wick_conversation_add(wick_conversation* conversation, wick_role role, const char* text,
                                  size_t bytes) {
  return with_conversation(conversation, [&](Conversation& chat) {
    if (role < WICK_ROLE_SYSTEM || role > WICK_ROLE_ASSISTANT) {
      fail(wick::Status::InvalidArgument, role, " is not a role.\nUse one of WICK_ROLE_*.");
    }
    must(chat.add(static_cast<Role>(role), text_of(text, bytes)));
  });
}

wick_status wick_conversation_ask(wick_conversation* conversation, const char* text, size_t bytes,
                                  const wick_sampling* sampling) {
  return with_conversation(conversation, [&](Conversation& chat) {
    must(chat.ask(text_of(text, bytes), sampling_of(options_of(sampling, "wick_sampling"))));
  });
}

wick_status wick_conversation_next(wick_conversation* conversation, const char** piece, size_t* bytes) {
  return with_conversation(conversation, [&](Conversation& chat) {
    needed(piece, "piece") = "";
    needed(bytes, "bytes") = 0;
    const std::string_view text = must(chat.next());  // It is all of a std::string, and so ends with a zero.
    *piece = text.data();
    *bytes = text.size();
  });
}

wick_status wick_conversation_cancel(wick_conversation* conversation) {
  return with_conversation(conversation, [](Conversation& chat) { chat.cancel(); });
}

wick_status wick_conversation_reply_info(const wick_conversation* conversation, wick_reply_info* info) {
  return with_conversation(conversation, [&](const Conversation& chat) {
    check_struct_size(needed(info, "info").size, sizeof(*info), "wick_reply_info");
    const ReplyInfo reply = must(chat.reply_info());
    info->finish = static_cast<wick_finish>(reply.finish);
    info->prompt_tokens = reply.prompt_tokens;
    info->read_tokens = reply.read_tokens;
    info->reply_tokens = reply.reply_tokens;
    info->guessed_tokens = reply.guessed_tokens;
    info->dropped_messages = reply.dropped_messages;
    info->context = reply.context;
  });
}

wick_status wick_conversation_messages(const wick_conversation* conversation, wick_message** messages,
                                       size_t* count) {
  return with_conversation(conversation, [&](const Conversation& chat) {
    needed(messages, "messages") = nullptr;
    needed(count, "count") = 0;
    const std::vector<Message> all = must(chat.messages());
    *messages = messages_for_caller(all);
    *count = all.size();
  });
}

wick_status wick_conversation_rewind(wick_conversation* conversation, size_t count) {
  return with_conversation(conversation, [&](Conversation& chat) { must(chat.rewind(count)); });
}

wick_status wick_conversation_fork(wick_conversation* conversation, wick_conversation** fork) {
  return make_handle(kConversationType, fork, "fork", [&] {
    const wick::c::Pin pin(kConversationType, conversation);
    if (pin.object() == nullptr) throw Failure{pin.error()};
    return must(static_cast<Conversation*>(pin.object())->fork());
  });
}

wick_status wick_conversation_save(wick_conversation* conversation, void** data, size_t* bytes) {
  return with_conversation(conversation, [&](Conversation& chat) {
    needed(data, "data") = nullptr;
    needed(bytes, "bytes") = 0;
    const std::vector<uint8_t> saved = must(chat.save());
    *data = copy_for_caller(saved.data(), saved.size());
    *bytes = saved.size();
  });
}

wick_status wick_conversation_restore(wick_conversation* conversation, const void* data, size_t bytes) {
  return with_conversation(conversation,
                           [&](Conversation& chat) { must(chat.restore(bytes_of(data, bytes, "data"))); });
}
