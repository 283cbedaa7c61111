// The only file that includes nlohmann's header, which is slow to compile.
#include "text/support/json.h"

#define JSON_NO_IO
#include <nlohmann/json.hpp>

#include "text/support/failure.h"

namespace wick::text {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr char kDownloadAgain[] = ".\nDownload the file again.";

}  // namespace

// The handler of nlohmann's SAX parser.
class JsonFile::Builder {
 public:
  explicit Builder(JsonFile& file) : file_(file) {}

  bool null() { return add(Type::Null, 0); }
  bool boolean(bool value) { return add(Type::Bool, value ? 1 : 0); }
  bool number_integer(int64_t value) { return add(Type::Integer, value); }
  bool number_unsigned(uint64_t value) {
    return value > INT64_MAX ? add(Type::Real, 0) : add(Type::Integer, static_cast<int64_t>(value));
  }
  bool number_float(double /*value*/, const std::string& /*text*/) { return add(Type::Real, 0); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return null(); }
  bool string(const std::string& text) {
    add(Type::String, static_cast<int64_t>(file_.strings_.size()), text.size());
    file_.strings_ += text;
    return true;
  }
  bool key(const std::string& text) { return string(text); }
  bool start_object(size_t /*size*/) { return open(Type::Object); }
  bool start_array(size_t /*size*/) { return open(Type::Array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) const {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);  // The library's number for the error.
    fail(Status::InvalidProgram, file_.name_, " is not JSON: ", shown(reason), kDownloadAgain);
  }

 private:
  bool add(Type type, int64_t value, size_t size = 0) {
    if (!open_.empty()) ++file_.nodes_[open_.back()].size;
    file_.nodes_.push_back({value, static_cast<uint32_t>(size), type});
    return true;
  }
  bool open(Type type) {
    if (open_.size() == kMaxDepth) {
      fail(Status::LimitExceeded, file_.name_, " nests more than ", kMaxDepth, " levels deep",
           kDownloadAgain);
    }
    add(type, 0);
    open_.push_back(file_.nodes_.size() - 1);
    return true;
  }
  bool close() {
    file_.nodes_[open_.back()].value = static_cast<int64_t>(file_.nodes_.size());
    open_.pop_back();
    return true;
  }

  JsonFile& file_;
  std::vector<size_t> open_;
};

JsonFile::JsonFile(std::string name, std::string_view contents) : name_(std::move(name)) {
  Builder builder(*this);
  nlohmann::json::sax_parse(contents.data(), contents.data() + contents.size(), &builder);
  if (!root().is_object()) fail(Status::InvalidProgram, name_, " is not a JSON object", kDownloadAgain);
}

Json JsonFile::root() const { return {this, nodes_.empty() ? Json::kMissing : 0, {}}; }

std::string_view Json::string() const {
  if (!is_string()) fail_as_damaged("is not a string");
  return {file_->strings_.data() + node().value, node().size};
}

int64_t Json::integer() const {
  if (type() != Type::Integer) fail_as_damaged("is not a whole number");
  return node().value;
}

bool Json::flag(bool if_null) const {
  if (is_null()) return if_null;
  if (type() != Type::Bool) fail_as_damaged("is neither true nor false");
  return node().value != 0;
}

Json Json::operator[](std::string_view key) const {
  if (!is_null() && !is_object()) fail_as_damaged("is not an object");
  Json found(file_, kMissing, key);
  for (const Json member : *this) {
    if (member.key_ == key) found = member;  // Of two, Python takes the last.
  }
  return found;
}

size_t Json::size() const {
  if (is_null()) return 0;
  if (!is_array() && !is_object()) fail_as_damaged("is neither a list nor an object");
  return is_object() ? node().size / 2 : node().size;
}

Json::Iterator Json::begin() const { return size() == 0 ? end() : Iterator(*this, index_ + 1); }
Json::Iterator Json::end() const { return {*this, after()}; }

size_t Json::after() const {
  return is_array() || is_object() ? static_cast<size_t>(node().value) : index_ + 1;
}

Json Json::Iterator::operator*() const {
  const Json here(container_.file_, index_, container_.key_);
  return container_.is_object() ? Json(here.file_, index_ + 1, here.string()) : here;
}

void Json::fail_as_damaged(std::string_view problem) const {
  fail(Status::InvalidProgram, file_->name_, " is damaged: ", shown(key_), " ",
       index_ == kMissing ? "is missing" : problem, kDownloadAgain);
}

void Json::fail_as_unsupported(std::string_view part) const {
  fail(Status::Unsupported, file_->name_, " has ", part,
       ", which wick does not know.\nUse a model with a byte-level or SentencePiece-style BPE tokenizer.");
}

}  // namespace wick::text
