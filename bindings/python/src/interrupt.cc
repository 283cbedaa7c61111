#include "bindings/python/src/interrupt.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace wick::python {
namespace {

// A signal handler has no other way to its data.
std::atomic<const CancelOnInterrupt*> current{nullptr};
std::atomic<int> running_handlers{0};
struct sigaction replaced;

// Set when the module is imported, and never released.
unsigned long main_thread = 0;
nb::handle get_handler, default_handler;

bool ctrl_c_raises_here() {
  return PyThread_get_thread_ident() == main_thread && get_handler(SIGINT).is(default_handler);
}

}  // namespace

void CancelOnInterrupt::set_up() {
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  // The module `signal` wraps these in Python code that takes longer than a short run.
  const nb::module_ signal = nb::module_::import_("_signal");
  get_handler = nb::object(signal.attr("getsignal")).release();
  default_handler = nb::object(signal.attr("default_int_handler")).release();
}

void CancelOnInterrupt::handle(int signal) {
  ++running_handlers;
  PyErr_SetInterruptEx(signal);  // What Python's own handler does. It is safe here.
  if (const CancelOnInterrupt* self = current) self->cancel_(self->target_);
  --running_handlers;
}

void CancelOnInterrupt::install() {
  if (!ctrl_c_raises_here() || current != nullptr) return;
  struct sigaction action {};
  action.sa_handler = handle;
  action.sa_flags = SA_ONSTACK;
  sigemptyset(&action.sa_mask);
  current = this;
  sigaction(SIGINT, &action, &replaced);
  is_installed_ = true;
  if (PyErr_CheckSignals() == 0) return;
  remove();
  nb::raise_python_error();
}

void CancelOnInterrupt::remove() {
  if (!std::exchange(is_installed_, false)) return;
  sigaction(SIGINT, &replaced, nullptr);
  current = nullptr;
  // The signal may have gone to another thread, which must be done with the target.
  while (running_handlers != 0) std::this_thread::yield();
}

}  // namespace wick::python
