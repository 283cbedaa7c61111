#include <unistd.h>

#include <csignal>
#include <iostream>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Past a limit on file size, a write should fail and be cleaned up, not end the process.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  return wick::cli::run_command_line({argv + (argc > 0 ? 1 : 0), argv + argc},
                                     {std::cout, std::cerr, isatty(STDERR_FILENO) == 1});
}
