#include "text/c/arguments.h"

using namespace wick::text;  // NOLINT(google-build-using-namespace): C's names are outside of it.

wick_status wick_tokenizer_load(const char* path, wick_tokenizer** tokenizer) {
  return make_handle(kTokenizerType, tokenizer, "tokenizer",
                     [&] { return must(Tokenizer::load(&needed(path, "path"))); });
}

wick_status wick_tokenizer_load_files(const wick_named_file* files, size_t count,
                                      wick_tokenizer** tokenizer) {
  return make_handle(kTokenizerType, tokenizer, "tokenizer", [&] {
    std::vector<NamedFile> named;
    for (const wick_named_file& file : span_of(files, count, "files")) {
      named.push_back({&needed(file.name, "name"), bytes_of(file.data, file.bytes, "data")});
    }
    return must(Tokenizer::from_files(named));
  });
}

wick_status wick_tokenizer_file_names(const char* const** names, size_t* count) {
  return c_call([&] {
    needed(names, "names") = Tokenizer::file_names().data();
    needed(count, "count") = Tokenizer::file_names().size();
  });
}

wick_status wick_tokenizer_free(wick_tokenizer* tokenizer) { return free_handle(kTokenizerType, tokenizer); }

wick_status wick_tokenizer_encode(const wick_tokenizer* tokenizer, const char* text, size_t bytes,
                                  uint32_t flags, int32_t** tokens, size_t* count) {
  return c_call([&] {
    needed(tokens, "tokens") = nullptr;
    needed(count, "count") = 0;
    if (flags > WICK_ADD_SPECIAL + WICK_PARSE_SPECIAL) {
      fail(wick::Status::InvalidArgument, "the flags are ", flags,
           ".\nUse WICK_ADD_SPECIAL and WICK_PARSE_SPECIAL.");
    }
    EncodeOptions options;
    options.add_special = (flags & WICK_ADD_SPECIAL) != 0;
    options.parse_special = (flags & WICK_PARSE_SPECIAL) != 0;
    const std::vector<Token> ids = must(tokenizer_of(tokenizer).encode(text_of(text, bytes), options));
    *tokens = static_cast<int32_t*>(copy_for_caller(ids.data(), ids.size() * sizeof(Token)));
    *count = ids.size();
  });
}

wick_status wick_tokenizer_decode(const wick_tokenizer* tokenizer, const int32_t* tokens, size_t count,
                                  int32_t keep_special, char** text, size_t* bytes) {
  return c_call([&] {
    needed(text, "text") = nullptr;
    needed(bytes, "bytes") = 0;
    const std::string whole =
        must(tokenizer_of(tokenizer).decode(span_of(tokens, count, "tokens"), keep_special != 0));
    *text = static_cast<char*>(copy_for_caller(whole.data(), whole.size()));
    *bytes = whole.size();
  });
}

wick_status wick_tokenizer_size(const wick_tokenizer* tokenizer, size_t* size) {
  return c_call([&] { needed(size, "size") = tokenizer_of(tokenizer).size(); });
}

wick_status wick_tokenizer_find(const wick_tokenizer* tokenizer, const char* name, int32_t* token) {
  return c_call([&] { needed(token, "token") = must(tokenizer_of(tokenizer).find(&needed(name, "name"))); });
}
