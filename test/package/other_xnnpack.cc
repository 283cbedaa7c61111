// Stands for an app's own copies of the libraries inside wick. If wick saw them, the link would fail on a
// duplicate symbol, or wick would call one of these.

#include <cstdlib>

extern "C" {
void xnn_initialize() { std::abort(); }
void xnn_create_subgraph() { std::abort(); }
void pthreadpool_create() { std::abort(); }
void cpuinfo_initialize() { std::abort(); }
}

namespace hwy {
void GetChosenTarget() { std::abort(); }  // NOLINT(readability-identifier-naming): Highway's name.
}  // namespace hwy
