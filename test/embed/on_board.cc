// Sizes that the host's `wick embed` wrote must be exact on a Cortex-M4.
#include "examples/firmware/board.h"
#include "test/embed/exact_sizes.h"

bool board::run() {
  size_t exact = 0;
  for (const wick::test::EmbeddedFixture& fixture : wick::test::embedded_fixtures()) {
    char message[256];
    wick::Diagnostic diag(message);
    if (check_exact_sizes(fixture, diag) == wick::Status::Ok) {
      ++exact;
    } else {
      print_line("error: ", fixture.name, ": ", diag.message());
    }
  }
  print_line("the sizes of ", exact, " of ", wick::test::embedded_fixtures().size(), " methods are exact");
  return exact == wick::test::embedded_fixtures().size();
}
