#include <ostream>

#include "api/model/names.h"
#include "cli/commands.h"
#include "cli/io/outputs.h"
#include "cli/run/job.h"

namespace wick::cli {

Status run(const RunOptions& options, const Console& console, Diagnostic& diag) {
  Recording recording(options.trace);
  Result<Job> job = Job::prepare(options, recording, console);
  WICK_TRY(status_of(job, diag));
  WICK_TRY(recording.save(job->run(diag), console, diag));
  // Saved first, as a reader such as `head` may end the process while it prints.
  WICK_TRY(save_outputs(job->outputs(), options.output_dir, console, diag));
  const Names names = output_names_of(job->info());
  for (size_t i = 0; i < job->outputs().size(); ++i) {
    const std::string name = names[i].empty() ? "" : format(" '{}'", names[i]);
    console.out << "output " << i << name << ": " << summarize(job->outputs()[i]) << '\n';
  }
  recording.print_profile(console.out);
  if (options.trace.profile) {
    console.note("a first run also prepares its operators. 'wick bench --profile' shows the later ones");
  }
  return Status::Ok;
}

}  // namespace wick::cli
