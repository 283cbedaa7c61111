# wick::text: tokenizers, sampling and conversations, on the public API only.
