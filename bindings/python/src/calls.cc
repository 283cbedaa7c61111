#include "bindings/python/src/calls.h"

namespace wick::python {
namespace {

nb::str decode(std::string_view text, const char* errors) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors);
  if (decoded == nullptr) nb::raise_python_error();
  return nb::steal<nb::str>(decoded);
}

const char* exception_name(Status code) {
  switch (code) {
    case Status::InvalidProgram: return "InvalidProgramError";
    case Status::InvalidArgument: return "InvalidArgumentError";
    case Status::NotFound: return "NotFoundError";
    case Status::Unsupported: return "UnsupportedError";
    case Status::OutOfMemory: return "OutOfMemoryError";
    case Status::LimitExceeded: return "LimitExceededError";
    case Status::IoError: return "IoError";
    case Status::Cancelled: return "CancelledError";
    default: return "Error";
  }
}

}  // namespace

void fail(const Error& error) {
  if (PyErr_CheckSignals() == 0) {
    const nb::object type = nb::module_::import_("wick._errors").attr(exception_name(error.code()));
    PyErr_SetObject(type.ptr(), decode(error.message(), "backslashreplace").ptr());
  }
  nb::raise_python_error();
}

nb::str str_of(std::string_view text) { return decode(text, "surrogateescape"); }

}  // namespace wick::python
