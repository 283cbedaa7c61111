"""`make bench`: wick beside other runtimes, on full-size models."""
