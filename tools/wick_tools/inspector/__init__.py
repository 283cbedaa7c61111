"""Checks that ExecuTorch's Inspector reads wick's ETDumps."""
