// wick::text: chat with a language model, and transcribe speech. <wick/wick_text.h> is the same for C.
#pragma once

#include <wick/text/conversation.h>
#include <wick/text/sampling.h>
#include <wick/text/tokenizer.h>
#include <wick/text/transcriber.h>
