#pragma once

#include <string>
#include <vector>

#include <wick/model.h>

#include "cli/io/console.h"

namespace wick::cli {

/// Puts words such as `mask=m.npy` and `x.npy` in the order of `names`, without those. Each must be given
/// once.
Status arrange_words(const Names& names, const std::vector<std::string>& words,
                     std::vector<std::string>& arranged, Diagnostic& diag);

/// The values that the --input flags stand for.
class Inputs {
 public:
  /// A word is X or NAME=X. With none, tensors are ones and the rest is as declared.
  Status read(const MethodInfo& method, const std::vector<std::string>& given, const Console& console,
              Diagnostic& diag);

  /// Adds the value that `word` stands for. `name`, such as "input 0 of 'forward'", is for notes.
  /// Shapes, and dtypes that cannot be converted, are left for the run to refuse.
  Status add(const ValueInfo& info, const std::string& word, const std::string& name, const Console& console,
             Diagnostic& diag);

  Span<const ValueView> values() const { return values_; }

 private:
  Status add_default(const ValueInfo& info, Diagnostic& diag);
  void add_tensor(OwnedTensor tensor);

  std::vector<std::string> words_;  // What strings among the values borrow from.
  std::vector<OwnedTensor> tensors_;
  std::vector<ValueView> values_;
};

}  // namespace wick::cli
