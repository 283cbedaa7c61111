"""Models, tokenizers and expected results for the tests and examples of wick::text."""
