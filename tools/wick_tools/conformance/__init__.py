"""Checks wick against the samples with which PyTorch tests its own operators."""
