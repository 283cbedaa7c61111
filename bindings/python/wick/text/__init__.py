"""Chat with a language model, and transcribe speech.

model, tokenizer = wick.load("model.pte"), wick.text.Tokenizer("SmolLM2-135M-Instruct")
for piece in wick.text.Conversation(model, tokenizer).stream("Why is the sky blue?"):
    print(piece, end="", flush=True)
"""

from wick.text._conversation import Conversation, ReplyInfo, Sampling
from wick.text._tokenizer import Message, Tokenizer
from wick.text._transcriber import Segment, Transcriber

__all__ = ["Conversation", "Message", "ReplyInfo", "Sampling", "Segment", "Tokenizer", "Transcriber"]

for _name in __all__:
    globals()[_name].__module__ = __name__  # Tracebacks and pickles use the public names.
