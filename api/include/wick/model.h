#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/export.h>
#include <wick/limits.h>
#include <wick/owned_tensor.h>
#include <wick/program.h>
#include <wick/result.h>
#include <wick/span.h>
#include <wick/thread_pool.h>
#include <wick/tracer.h>
#include <wick/view.h>

namespace wick {

class WICK_API Session;
class SharedModel;
struct Backend;
struct Op;

/// Part of an open file, such as an asset that is stored uncompressed in an APK. It is mapped if `offset` is
/// a multiple of 4, and otherwise copied. The descriptor stays the caller's, keeps its position,
/// and may be closed as soon as load() returns.
struct FileRegion {
  int descriptor = -1;
  int64_t offset = 0;
  int64_t length = 0;
};

/// Set its members by name, as more may be added.
struct ModelOptions {
  /// The .ptd files of a model that was exported with external weights.
  std::vector<std::string> data_paths;
  /// The same, in memory. They are borrowed as the buffer of Model::from_buffer() is.
  std::vector<Bytes> data_buffers;
  /// The same, as parts of open files.
  std::vector<FileRegion> data_regions;

  /// The most that the model may ask for.
  Limits limits;
  /// False runs each method exactly as the file has it.
  bool optimize = true;
  /// Loading a method fails if its tensors, at their bounds, would take more bytes than this, or the
  /// weights that the optimizer rewrites would. 0 means no limit.
  uint64_t memory_limit = 0;
  /// The methods of a model that was exported with share_mutable_buffers always use one copy of their
  /// mutable buffers. True makes loading fail for any other model, with the reason.
  bool share_state = false;

  /// The app's own operators (<wick/custom_op.h>) and backends (<wick/backend.h>), which must outlive the
  /// model and its sessions. One that has the name of one of wick's replaces it, and then nothing is
  /// optimized.
  std::vector<const Op*> operators;
  std::vector<const Backend*> backends;
};

/// Set its members by name, as more may be added.
struct SessionOptions {
  /// The calling thread counts as one. 0 means one for each fast core that the process may use.
  size_t threads = 0;
  /// The app's own threads, which `threads` then has no effect on. They must outlive the session.
  ThreadPool* thread_pool = nullptr;

  /// A session of the same file, whose copy of the state that methods share this one uses too. It is borrowed
  /// only while this one is created. From then on, the two must not be in a call at the same time.
  const Session* share_state_with = nullptr;

  /// Told of every load and run, as an EtDump is. It must outlive the session. It sees the instructions
  /// that run, which are those of the export only if `optimize` is false.
  Tracer* tracer = nullptr;
};

/// A mutable buffer of a method, such as a KV cache. It is valid for as long as the session.
struct StateBuffer {
  /// Empty unless the model was exported with emit_mutable_buffer_names.
  std::string_view name;
  /// The buffer itself, in the model's dim order, so its elements change when the method runs.
  TensorView tensor;
};

/// The names of a method's inputs or outputs, by position. A keyword argument, a key of a dict and a field of
/// a dataclass have names, which nest as in `cache.keys.0`. The name of any other value is empty.
class WICK_API Names {
 public:
  Names() = default;
  /// `what` is like "input of 'forward'".
  Names(std::string what, std::vector<std::string> names)
      : what_(std::move(what)), names_(std::move(names)) {}

  const std::string& what() const { return what_; }
  size_t size() const { return names_.size(); }
  const std::string& operator[](size_t index) const { return names_[index]; }
  /// The error lists the names that there are.
  Result<size_t> find(std::string_view name) const;

 private:
  std::string what_;
  std::vector<std::string> names_;
};

/// An input for Session::run_by_name(). One without a name takes the first position that is free.
struct NamedInput {
  std::string_view name;
  ValueView value;
};

/// A model's files, optimized methods and packed weights, which any number of sessions share.
///
///     auto model = wick::Model::load("denoiser.pte");
///     if (!model) return report(model.error().message());
///     auto left = model->session(), right = model->session();
///
/// Ownership: a copy is another handle to the same model, and so is each session.
/// Lifetime: names and MethodInfos are valid until the last handle has gone.
/// Threads: every function may be called from any thread at any time.
class WICK_API Model {
 public:
  /// Maps a program (.pte) or a bundled program (.bpte). While the model lives, the file may be
  /// removed or replaced by a rename, but not written to.
  static Result<Model> load(const std::string& path, const ModelOptions& options = {});
  static Result<Model> load(const FileRegion& region, const ModelOptions& options = {});
  /// Borrows `file`, which must stay unchanged while the model lives. It is copied only if it is not
  /// aligned to 4 bytes.
  static Result<Model> from_buffer(Bytes file, const ModelOptions& options = {});

  /// The first session that loads a method optimizes it and packs its weights, for all the others too.
  Result<Session> session(const SessionOptions& options = {}) const;

  std::vector<std::string_view> method_names() const;
  /// The method as it was exported. This does not load it.
  Result<MethodInfo> method_info(std::string_view method) const;
  /// After a success, the pointer is never null.
  Result<const Names*> input_names(std::string_view method) const;
  Result<const Names*> output_names(std::string_view method) const;

 private:
  friend class Session;
  explicit Model(std::shared_ptr<SharedModel> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<SharedModel> shared_;
};

/// One user's state, memory and threads for running a model.
///
/// Ownership: inputs are borrowed only during the call, and are never written to. Outputs belong to the
///   session, unless they are bound.
/// Lifetime: outputs are valid until their method is run again, and may be the inputs of that run.
///   Moving the session keeps outputs, names and MethodInfos valid.
/// Threads: one call of a function that is not const at a time; one that overlaps another fails.
///   The const functions and cancel() are safe at any time. To run in parallel, give each thread a session.
/// Failures: the session stays usable. State, such as a KV cache, keeps what the failed run wrote to it.
class WICK_API Session {
 public:
  /// Tensors among them are in C order, whatever the model's dim order.
  using Outputs = Span<const ValueView>;

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Runs a method, and loads it first if this is its first use. Input tensors may have any dim order.
  /// A run with the same shapes as the one before allocates nothing.
  Result<Outputs> run(std::string_view method, Span<const ValueView> inputs);
  Result<Outputs> run(std::string_view method, std::initializer_list<ValueView> inputs = {}) {
    return run(method, Span<const ValueView>(inputs.begin(), inputs.size()));
  }
  Result<Outputs> forward(Span<const ValueView> inputs) { return run("forward", inputs); }
  Result<Outputs> forward(std::initializer_list<ValueView> inputs = {}) { return run("forward", inputs); }

  /// The same with the inputs in any order: `run_by_name("forward", {{"mask", mask}, {"ids", ids}})`.
  Result<Outputs> run_by_name(std::string_view method, Span<const NamedInput> inputs);
  Result<Outputs> run_by_name(std::string_view method, std::initializer_list<NamedInput> inputs) {
    return run_by_name(method, Span<const NamedInput>(inputs.begin(), inputs.size()));
  }

  /// From now on, each run leaves this output tensor in `buffer`, in C order. It is computed there if its
  /// layout allows, and else copied. A run fails if the output does not fit. The buffer must be aligned for
  /// the dtype, and stay valid until it is replaced or the session ends. An empty one ends the binding.
  Result<void> bind_output(std::string_view method, size_t index, Span<uint8_t> buffer);

  /// Stops the run that is in progress, before its next instruction, and does not wait for that. After
  /// true, that run fails: with Status::Cancelled, unless it meets another error first. False means that
  /// there was no run left to stop, and has no effect on a later one.
  bool cancel();

  /// Takes the cost of loading out of the first run. It does nothing to a method that is loaded.
  Result<void> load_method(std::string_view method);

  /// Loads the method. If optimizing it failed, it runs as the file has it, and this is the reason. Else it
  /// is empty.
  Result<std::string> not_optimized_because(std::string_view method);

  /// A method's mutable buffers, in the same order whether or not it is optimized. Like the next two, it
  /// loads the method first.
  Result<std::vector<StateBuffer>> state(std::string_view method);
  /// Copies `value`, which has the buffer's dtype and shape and any dim order, into state()[index].
  Result<void> set_state(std::string_view method, size_t index, const TensorView& value);
  /// Gives the buffers their first contents again: those that the file stores, or else zeros.
  Result<void> reset_state(std::string_view method);

  /// Gives the state of every method its first contents again.
  Result<void> reset();
  /// Another session of the model, with a copy of this one's state and as many threads, but no bindings and
  /// no tracer.
  Result<Session> clone();
  /// The state of every method, for restore(). Long runs of zeros, as in an unused cache, take no room.
  Result<std::vector<uint8_t>> save();
  /// Takes what a session of the same model has saved, in any process. If it is refused, nothing changes.
  Result<void> restore(Bytes saved);
  /// Gives the system back the memory that only a run needs, as on a low-memory warning. State is kept.
  /// Outputs that are not bound become invalid.
  Result<void> release_memory();

  /// The model, for starting more sessions.
  Model model() const;
  std::vector<std::string_view> method_names() const { return model().method_names(); }
  Result<MethodInfo> method_info(std::string_view method) const { return model().method_info(method); }
  /// The threads that a run may use, the calling one included.
  size_t thread_count() const;

 private:
  friend class Model;
  class Impl;
  explicit Session(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace wick
