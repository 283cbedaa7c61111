#pragma once

#include "bindings/python/src/calls.h"

namespace wick::python {

/// While it lives, Ctrl-C calls the target's cancel(), which must be safe in a signal handler. Python raises
/// its KeyboardInterrupt afterwards.
///
/// It does nothing but on the main thread, or if the app has its own handler, which may want the call to
/// finish. It needs the GIL, and costs two system calls.
class CancelOnInterrupt {
 public:
  /// Call it once, when the module is imported.
  static void set_up();

  template <class Target>
  explicit CancelOnInterrupt(Target& target)
      : target_(&target), cancel_([](void* self) { static_cast<Target*>(self)->cancel(); }) {
    install();
  }
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt() { remove(); }

 private:
  static void handle(int signal);
  void install();
  void remove();

  void* target_;
  void (*cancel_)(void*);
  bool is_installed_ = false;
};

}  // namespace wick::python
