#include "api/model/model_files.h"

#include <algorithm>

#include "devtools/bundle.h"
#include "runtime/file/program_internals.h"
#include "runtime/message.h"

namespace wick {

Status ModelFiles::open_program(const std::string& path, Diagnostic& diag) {
  WICK_TRY(files_.emplace_back().open(path, diag));
  WICK_TRY_AT(diag, load_program(files_.back().bytes(), diag), "cannot load '{}': ", path);
  return Status::Ok;
}

Status ModelFiles::open_program(const FileRegion& region, Diagnostic& diag) {
  WICK_TRY(files_.emplace_back().open(region, diag));
  return load_program(files_.back().bytes(), diag);
}

Status ModelFiles::borrow_program(Bytes buffer, Diagnostic& diag) {
  WICK_TRY(files_.emplace_back().borrow(buffer, diag));
  return load_program(files_.back().bytes(), diag);
}

Status ModelFiles::open_data(const std::string& path, Diagnostic& diag) {
  WICK_TRY(files_.emplace_back().open(path, diag));
  WICK_TRY_AT(diag, load_data(files_.back().bytes(), diag), "cannot load '{}': ", path);
  return Status::Ok;
}

Status ModelFiles::open_data(const FileRegion& region, Diagnostic& diag) {
  WICK_TRY(files_.emplace_back().open(region, diag));
  return load_data(files_.back().bytes(), diag);
}

Status ModelFiles::borrow_data(Bytes buffer, Diagnostic& diag) {
  WICK_TRY(files_.emplace_back().borrow(buffer, diag));
  return load_data(files_.back().bytes(), diag);
}

Status ModelFiles::load_program(Bytes file, Diagnostic& diag) {
  if (is_bundle(file)) {
    Bytes inner;
    WICK_TRY(find_bundled_program(file, inner, diag));
    WICK_TRY(files_.emplace_back().borrow(inner, diag));
    WICK_TRY_AT(diag, ProgramInternals::load(program_, files_.back().bytes(), &copies_, limits_, diag),
                "the bundle's program: ");
  } else {
    WICK_TRY(ProgramInternals::load(program_, file, &copies_, limits_, diag));
  }
  ProgramInternals::sort_names(program_,
                               sorted_names_.emplace_back(ProgramInternals::name_count(program_)).data());
  return Status::Ok;
}

Status ModelFiles::load_data(Bytes file, Diagnostic& diag) {
  DataFile data;
  WICK_TRY(NamedData::load(data, file, &copies_, diag));
  NamedData::sort_names(data, sorted_names_.emplace_back(NamedData::name_count(data)).data());
  data_files_.push_back(data);
  return Status::Ok;
}

uint64_t ModelFiles::fingerprint() const {
  constexpr size_t kSamples = 256;
  constexpr size_t kSampleBytes = 256;
  uint64_t sum = 0;  // So that the order of the data files does not matter.
  for (const FileBytes& file : files_) {
    const Bytes bytes = file.bytes();
    uint64_t hash = 0xcbf29ce484222325 ^ bytes.size();  // FNV-1a
    for (size_t at = 0; at < bytes.size(); at += std::max(bytes.size() / kSamples, kSampleBytes)) {
      for (const uint8_t byte : bytes.subspan(at, std::min(kSampleBytes, bytes.size() - at)))
        hash = (hash ^ byte) * 0x100000001b3;
    }
    sum += hash;
  }
  return sum;
}

void ModelFiles::drop_all_pages() const {
  for (const FileBytes& file : files_) file.drop_pages(file.bytes());
}

void ModelFiles::drop_pages(Bytes weights) const {
  for (const FileBytes& file : files_) file.drop_pages(weights);
}

}  // namespace wick
