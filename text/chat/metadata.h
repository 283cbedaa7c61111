// What a model's file and folder say about it.
#pragma once

#include <cstddef>
#include <vector>

#include <wick/model.h>

#include "text/tokenizer/folder.h"

namespace wick::text {

Session session_of(const Model& model, size_t threads);

/// The tokens that the model says its cache holds, or 0.
size_t cache_size(Session& session);

/// A setting that is an id, a list of them, or null.
std::vector<Token> tokens_of(Json setting);

/// The tokens that end a text, by the model's file and by its folder.
std::vector<Token> end_tokens(Session& session, const Folder& folder);

/// Fails if the tokenizer is plainly of another model than one with `vocabulary` logits.
void check_vocabulary(const Folder& folder, size_t vocabulary);

}  // namespace wick::text
