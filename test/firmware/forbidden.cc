// One of each thing that the core must not have. tools/core_check.sh proves itself on this file.
#include <typeinfo>

int unknown();

const int kAtStartUp = unknown();

const void* use_everything() {
  static const int kGuarded = unknown();
  if (kGuarded == kAtStartUp) throw 1;
  return kGuarded > 0 ? static_cast<const void*>(new int) : &typeid(int);
}
