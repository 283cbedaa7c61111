// The C API. examples/c shows that its header is C99.
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include <wick/wick.h>

#include "test/support/allocations.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

std::string error_of(wick_status status) { return status == WICK_OK ? "" : wick_error_message(); }

wick_value to_c(const ValueView& view) {
  wick_value value{};
  const TensorView& tensor = view.tensor();
  value.kind = static_cast<wick_kind>(view.kind());
  value.tensor = {tensor.data(), tensor.nbytes(),       tensor.shape().begin(),
                  nullptr,       tensor.shape().rank(), static_cast<wick_dtype>(tensor.dtype())};
  value.integer = view.as_int() + (view.as_bool() ? 1 : 0);
  value.real = view.as_double();
  return value;
}

ValueView from_c(const wick_value& value) {
  const wick_tensor& tensor = value.tensor;
  switch (value.kind) {
    case WICK_KIND_INT: return value.integer;
    case WICK_KIND_BOOL: return value.integer != 0;
    case WICK_KIND_DOUBLE: return value.real;
    default:
      return TensorView(static_cast<DType>(tensor.dtype), tensor.data,
                        Shape(Span<const int64_t>(tensor.sizes, static_cast<size_t>(tensor.rank))));
  }
}

std::vector<wick_value> inputs_of(const FixtureCase& c) {
  std::vector<wick_value> inputs(c.inputs.size());
  std::transform(c.inputs.begin(), c.inputs.end(), inputs.begin(), to_c);
  return inputs;
}

std::string check(wick_session* session, const FixtureCase& c, const std::vector<wick_value>& inputs) {
  const wick_value* outputs = nullptr;
  size_t count = 0;
  if (wick_session_run(session, c.method.c_str(), inputs.data(), inputs.size(), &outputs, &count) != WICK_OK)
    return wick_error_message();
  std::vector<ValueView> views(count);
  std::transform(outputs, outputs + count, views.begin(), from_c);
  return c.difference(views);
}

std::string check(wick_session* session, const FixtureCase& c) { return check(session, c, inputs_of(c)); }

struct Open {
  explicit Open(const Fixture& loaded) : cases(loaded.cases) {
    const char* data = loaded.data_paths.empty() ? nullptr : loaded.data_paths[0].c_str();
    wick_model_options options{};
    options.size = sizeof(options);
    options.data_paths = &data;
    options.data_path_count = loaded.data_paths.size();
    EXPECT_EQ(error_of(wick_model_load(loaded.path.c_str(), &options, &model)), "");
    EXPECT_EQ(error_of(wick_session_create(model, 1, &session)), "");
  }
  explicit Open(const char* name) : Open(fixture(name)) {}
  Open(const Open&) = delete;
  ~Open() {
    wick_session_free(session);
    wick_model_free(model);
  }

  const std::vector<FixtureCase>& cases;
  wick_model* model = nullptr;
  wick_session* session = nullptr;
};

TEST(C, GivesPyTorchsResultsForEveryFixtureAfterTheModelIsFreed) {
  for (const Fixture& model : all_fixtures()) {
    const Open open(model);
    EXPECT_EQ(wick_model_free(open.model), WICK_OK);
    for (const FixtureCase& c : model.cases) EXPECT_EQ(check(open.session, c), "") << model.name;
  }
}

TEST(C, DescribesAModelInMemory) {
  const Buffer file = read_file(fixture("transformer_portable").path);
  wick_model* model = nullptr;
  ASSERT_EQ(error_of(wick_model_load_buffer(file.data(), file.size(), nullptr, &model)), "");
  const char* const* methods = nullptr;
  const wick_value_info* inputs = nullptr;
  size_t count = 0;
  ASSERT_EQ(wick_model_methods(model, &methods, &count), WICK_OK);
  ASSERT_EQ(count, 1);
  ASSERT_EQ(wick_model_inputs(model, methods[0], &inputs, &count), WICK_OK);
  ASSERT_EQ(count, 1);
  EXPECT_TRUE(inputs[0].dynamic);
  EXPECT_STREQ(wick_dtype_name(inputs[0].declared.tensor.dtype), "int64");
  EXPECT_EQ(from_c(inputs[0].declared).tensor().shape(), Shape({1, 32}));
  EXPECT_EQ(wick_model_outputs(model, "backward", &inputs, &count), WICK_NOT_FOUND);
  EXPECT_EQ(wick_model_free(model), WICK_OK);
  EXPECT_EQ(wick_model_load_buffer(file.data(), 100, nullptr, &model), WICK_INVALID_PROGRAM);
  EXPECT_EQ(model, nullptr);
}

TEST(C, TakesNamesAndABoundOutputAndAllocatesNothingWhenWarm) {
  const Open open("sessions/named_portable");
  std::vector<wick_value> inputs = inputs_of(open.cases[0]);
  inputs[1].name = "ids";
  inputs[2].name = "mask";
  std::swap(inputs[1], inputs[2]);
  float scores[6] = {};
  ASSERT_EQ(error_of(wick_session_bind_output(open.session, "forward", 0, scores, sizeof(scores))), "");
  EXPECT_EQ(check(open.session, open.cases[0], inputs), "");
  const wick_value* outputs = nullptr;
  const size_t before = allocations().count;
  const wick_status status = wick_session_run(open.session, "forward", inputs.data(), 5, &outputs, nullptr);
  EXPECT_EQ(allocations().count, before);
  ASSERT_EQ(status, WICK_OK);
  EXPECT_EQ(outputs[0].tensor.data, scores);
  EXPECT_STREQ(outputs[1].name, "next.first");
}

TEST(C, ClonesSavesSetsAndResetsState) {
  const Open open("kv_cache_portable");
  ASSERT_EQ(check(open.session, open.cases[0]), "");
  wick_session* clone = nullptr;
  void* saved = nullptr;
  size_t bytes = 0;
  const wick_value* state = nullptr;
  size_t count = 0;
  ASSERT_EQ(wick_session_clone(open.session, &clone), WICK_OK);
  ASSERT_EQ(wick_session_save(open.session, &saved, &bytes), WICK_OK);
  ASSERT_EQ(wick_session_state(clone, "forward", &state, &count), WICK_OK);
  ASSERT_EQ(count, 1);

  EXPECT_EQ(wick_session_reset(open.session, nullptr), WICK_OK);
  EXPECT_NE(check(open.session, open.cases[1]), "");
  EXPECT_EQ(wick_session_restore(open.session, saved, bytes), WICK_OK);
  EXPECT_EQ(wick_session_release_memory(open.session), WICK_OK);
  EXPECT_EQ(check(open.session, open.cases[1]), "");
  EXPECT_EQ(wick_session_reset(open.session, "forward"), WICK_OK);
  EXPECT_EQ(wick_session_set_state(open.session, "forward", 0, &state[0].tensor), WICK_OK);
  EXPECT_EQ(check(open.session, open.cases[1]), "");
  EXPECT_EQ(check(clone, open.cases[1]), "");
  wick_free(saved);
  wick_session_free(clone);
}

TEST(C, RefusesBadValuesAndGoesOn) {
  const Open open("mlp_portable");
  const auto error = [&](void (*damage)(wick_value&)) {
    std::vector<wick_value> inputs = inputs_of(open.cases[0]);
    damage(inputs[0]);
    return check(open.session, open.cases[0], inputs);
  };
  EXPECT_THAT(error([](wick_value& x) { x.kind = 77; }), HasSubstr("input 0 of 'forward' has the kind 77"));
  EXPECT_THAT(error([](wick_value& x) { x.kind = WICK_KIND_STRING; }), HasSubstr("its text is null"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.dtype = 262; }), HasSubstr("the dtype 262"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.dtype = WICK_INT32; }),
              HasSubstr("the model takes float32"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.rank = -1; }), HasSubstr("has rank -1"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.rank = 17; }), HasSubstr("has rank 17"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.sizes = nullptr; }), HasSubstr("no sizes"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.data = nullptr; }), HasSubstr("no data"));
  EXPECT_THAT(error([](wick_value& x) { x.tensor.bytes = 63; }), HasSubstr("63 bytes hold only 15"));
  EXPECT_EQ(check(open.session, open.cases[0]), "");
}

TEST(C, RefusesNullStaleAndMistypedArguments) {
  const Open open("mlp_portable");
  wick_session* freed = nullptr;
  ASSERT_EQ(wick_session_create(open.model, 1, &freed), WICK_OK);
  ASSERT_EQ(wick_session_free(freed), WICK_OK);
  const Open successor("mlp_portable");  // It takes the place of the freed one.
  int number = 0;
  for (wick_session* bad :
       {freed, reinterpret_cast<wick_session*>(open.model), reinterpret_cast<wick_session*>(&number)}) {
    EXPECT_EQ(check(bad, open.cases[0]), "the wick_session has been freed, or is no wick_session");
    EXPECT_EQ(wick_session_cancel(bad, nullptr), WICK_INVALID_ARGUMENT);
    EXPECT_EQ(wick_session_free(bad), WICK_INVALID_ARGUMENT);
  }
  EXPECT_EQ(check(nullptr, open.cases[0]), "the wick_session is null");
  EXPECT_EQ(wick_session_free(nullptr), WICK_OK);

  wick_model* model = nullptr;
  size_t count = 0;
  wick_model_options unsized{};
  for (const wick_status status : {
           wick_model_load(nullptr, nullptr, &model),
           wick_model_load("model.pte", nullptr, nullptr),
           wick_model_load("model.pte", &unsized, &model),
           wick_model_load_buffer(nullptr, 8, nullptr, &model),
           wick_model_methods(open.model, nullptr, &count),
           wick_model_inputs(open.model, "forward", nullptr, &count),
           wick_session_create(open.model, 1, nullptr),
           wick_session_clone(open.session, nullptr),
           wick_session_load_method(open.session, nullptr),
           wick_session_run(open.session, nullptr, nullptr, 0, nullptr, nullptr),
           wick_session_run(open.session, "forward", nullptr, 1, nullptr, nullptr),
           wick_session_set_state(open.session, "forward", 0, nullptr),
           wick_session_save(open.session, nullptr, &count),
           wick_session_restore(open.session, nullptr, 8),
       })
    EXPECT_EQ(status, WICK_INVALID_ARGUMENT);
  EXPECT_EQ(check(open.session, open.cases[0]), "");
}

TEST(C, RunsTwoSessionsOnTwoThreads) {
  const Open open("transformer_portable");
  const auto run = [&] {
    wick_session* session = nullptr;
    ASSERT_EQ(wick_session_create(open.model, 1, &session), WICK_OK);
    for (size_t i = 0; i < 40; ++i) EXPECT_EQ(check(session, open.cases[i % open.cases.size()]), "");
    EXPECT_EQ(wick_session_free(session), WICK_OK);
  };
  std::thread other(run);
  run();
  other.join();
}

TEST(C, LetsAnotherThreadCancelARunAndFreeItsSession) {
  const Open open("transformer_portable");
  const std::vector<wick_value> inputs = inputs_of(open.cases[2]);
  std::atomic<bool> was_cancelled{false};
  std::thread runner([&] {
    wick_status status = WICK_OK;
    while (status == WICK_OK || status == WICK_CANCELLED) {
      status = wick_session_run(open.session, "forward", inputs.data(), inputs.size(), nullptr, nullptr);
      if (status == WICK_CANCELLED) was_cancelled = true;
    }
    EXPECT_THAT(wick_error_message(), HasSubstr("has been freed"));
  });
  for (int32_t stopped = 0; stopped == 0; std::this_thread::yield())
    ASSERT_EQ(wick_session_cancel(open.session, &stopped), WICK_OK);
  EXPECT_EQ(wick_session_free(open.session), WICK_OK);
  runner.join();
  EXPECT_TRUE(was_cancelled);
}

}  // namespace
}  // namespace wick::test
