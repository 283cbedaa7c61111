// Usage: ported MODEL

#include <executorch/extension/module/module.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  executorch::extension::Module module(argv[1]);
  return module.load_forward() == executorch::runtime::Error::Ok ? 0 : 1;
}
