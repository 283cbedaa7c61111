#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include <wick/custom_op.h>
#include <wick/export.h>
#include <wick/memory.h>
#include <wick/span.h>
#include <wick/status.h>

namespace wick {

class BackendSession;
struct DelegateSource;

/// A row of a backend table. Only its id is for apps to read; the other members may change.
struct Backend {
  const char* id;  ///< As the exporter writes it, such as "XnnpackBackend".
  Status (*open)(Allocator* tables, BackendSession*& opened, Diagnostic& diag);
};

/// One subgraph that an app's own backend has loaded. The arguments of a call are its inputs and then its
/// output tensors, in the model's dim order. They come from the file, so check them in prepare().
class WICK_API CustomDelegate {
 public:
  virtual size_t input_count() const = 0;
  virtual Status prepare(CustomCall& call) = 0;
  virtual Status run(CustomCall& call) = 0;
  /// The last call, made when the method is unloaded or fails to load.
  virtual void release() {}

 protected:
  ~CustomDelegate() = default;
};

/// What a backend may use while it loads a delegate. Bytes and memory stay valid as long as the method.
class WICK_API DelegateLoader {
 public:
  /// What the backend's `preprocess` returned at export. It has no particular alignment.
  Bytes payload() const;
  /// The value of the export's CompileSpec with this key; empty if there is none.
  Bytes compile_spec(std::string_view key) const;
  /// Finds weights in the program's named data, or in a data file.
  Status find_data(std::string_view key, Bytes& found);
  /// Takes memory from MethodConfig::tables, for firmware that has no heap. It is aligned to kAlignment.
  Status allocate(size_t bytes, void*& memory);
  /// As CustomCall::fail().
  Status fail(Status code, const char* format, std::initializer_list<ValueView> values = {});

 private:
  friend class CustomSession;
  DelegateLoader(const DelegateSource& source, Diagnostic& diag) : source_(source), diag_(diag) {}

  const DelegateSource& source_;
  Diagnostic& diag_;
};

/// Sets `loaded` on success. On failure, it must have released whatever it made.
using LoadDelegate = Status (*)(DelegateLoader& loader, CustomDelegate*& loaded);

namespace detail {
WICK_API Status open_custom(LoadDelegate load, Allocator* tables, BackendSession*& opened, Diagnostic& diag);
}

/// A row for MethodConfig::backends or ModuleOptions::backends.
template <LoadDelegate kLoad>
constexpr Backend custom_backend(const char* id) {
  return {id, [](Allocator* tables, BackendSession*& opened, Diagnostic& diag) {
            return detail::open_custom(kLoad, tables, opened, diag);
          }};
}

}  // namespace wick
