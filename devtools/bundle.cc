#include "devtools/bundle.h"

#include "runtime/container.h"
#include "runtime/flatbuffer.h"
#include "runtime/message.h"
#include "schema/bundle_generated.h"

namespace wick {

bool is_bundle(Bytes file) { return has_magic(file, 4, fb::BundleIdentifier()); }

Status find_bundled_program(Bytes file, Bytes& program, Diagnostic& diag) {
  WICK_TRY(check_identifier(file, fb::BundleIdentifier(), ".bpte", diag));
  const auto* bundle = verified_root<fb::Bundle>(file);
  WICK_CHECK(diag, bundle != nullptr, InvalidProgram,
             "the bundle is truncated or damaged: its tables do not lie within its {} bytes.\n"
             "Copy or download it again.",
             file.size());
  program = span_of(bundle->program());
  WICK_CHECK(diag, !program.empty(), InvalidProgram, "the bundle holds no program.\nBundle the model again.");
  return Status::Ok;
}

}  // namespace wick
