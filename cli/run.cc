#include <ostream>

#include "cli/commands.h"
#include "cli/job.h"
#include "cli/outputs.h"

namespace wick::cli {

Status run(const RunOptions& options, const Console& console, Diagnostic& diag) {
  Result<Job> job = Job::prepare(options, console);
  WICK_TRY(status_of(job, diag));
  WICK_TRY(job->run(diag));
  // Saved first, as a reader such as `head` may end the process while it prints.
  WICK_TRY(save_outputs(job->outputs(), options.output_dir, console, diag));
  for (size_t i = 0; i < job->outputs().size(); ++i) {
    console.out << "output " << i << ": " << summarize(job->outputs()[i]) << '\n';
  }
  return Status::Ok;
}

}  // namespace wick::cli
