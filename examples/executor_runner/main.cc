#include <iostream>

#include "examples/executor_runner/runner.h"

int main(int argc, char** argv) {
  return runner::run({argv + (argc > 0 ? 1 : 0), argv + argc}, std::cout, std::cerr);
}
