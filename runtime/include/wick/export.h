#pragma once

/// Marks what the shared library exports. All else in wick is compiled with hidden visibility.
#define WICK_API __attribute__((visibility("default")))
