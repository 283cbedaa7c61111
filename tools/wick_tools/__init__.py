"""Python tools around wick: they export models with ExecuTorch and check wick against PyTorch."""
