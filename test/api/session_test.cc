// Names, the caller's buffers, and cloning, saving and trimming a session.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>
#include <random>

#include "test/cli/invoke.h"
#include "test/support/allocations.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"
#include "test/support/must.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> list(const Names* names) {
  std::vector<std::string> all(names->size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = (*names)[i];
  return all;
}

Span<uint8_t> bytes_of(std::vector<float>& floats) {
  return {reinterpret_cast<uint8_t*>(floats.data()), floats.size() * sizeof(float)};
}

// Notes where the operators read and write.
struct Addresses final : Tracer {
  uint64_t now() override { return 0; }
  void record(const TraceEvent& /*event*/) override {}
  void record_value(const TraceEvent& event, Role role, const ValueView& value) override {
    if (event.type == TraceEvent::Type::Kernel)
      (role == Role::Input ? read : written).push_back(value.tensor().data());
  }
  std::vector<const void*> read, written;
};

class Sessions : public testing::TestWithParam<bool> {
 protected:
  static Module load(const Fixture& model, Tracer* tracer = nullptr) {
    ModuleOptions options;
    options.threads = 1;
    options.optimize = GetParam();
    options.tracer = tracer;
    return must(model.load(options));
  }
  static std::vector<Fixture> with_state() {
    std::vector<Fixture> found{fixture("sessions/kv_cache_unplanned_zeros_portable"),
                               fixture("sessions/kv_cache_unplanned_stored_portable")};
    for (const Fixture& model : all_fixtures()) {
      if (model.state_count() > 0) found.push_back(model);
    }
    return found;
  }
};
INSTANTIATE_TEST_SUITE_P(Optimized, Sessions, testing::Bool());

TEST(Names, AreThoseOfKeywordsAndKeys) {
  const Model model = must(Model::load(fixture("sessions/named_portable").path));
  EXPECT_THAT(list(must(model.input_names("forward"))), ElementsAre("", "ids", "mask", "past.0", "past.1"));
  EXPECT_THAT(list(must(model.output_names("forward"))), ElementsAre("scores", "next.first", "next.second"));
  EXPECT_EQ(must(must(model.output_names("forward"))->find("next.second")), 2);
  EXPECT_EQ(must(model.input_names("forward"))->find("").error().code(), Status::NotFound);
  EXPECT_EQ(model.input_names("backward").error().code(), Status::NotFound);
}

TEST(Names, AreEmptyOrInProportionInADamagedSpec) {
  const Buffer file = read_file(fixture("sessions/named_portable").path);
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  std::mt19937 random(1);
  size_t with_names = 0;
  for (int copy = 0; copy < 300; ++copy) {
    Buffer damaged = file;
    damaged[text.find("[1, {") + random() % 600] = "[]{}\",:0n\\"[random() % 10];
    const Result<Model> model = Model::from_buffer(damaged);
    if (!model) continue;
    EXPECT_EQ(must(model->input_names("forward"))->size(), 5);
    const Names* outputs = must(model->output_names("forward"));
    EXPECT_EQ(outputs->size(), 3);
    with_names += outputs->find("scores") && must(model->input_names("forward"))->find("ids") ? 1 : 0;
  }
  EXPECT_GT(with_names, 0);
  EXPECT_LT(with_names, 300);
}

TEST_P(Sessions, TakeInputsByNameInAnyOrder) {
  const Fixture& named = fixture("sessions/named_portable");
  const FixtureCase& c = named.cases[0];
  Module module = load(named);
  std::vector<NamedInput> inputs;
  for (const char* name : {"", "ids", "mask", "past.0", "past.1"})
    inputs.push_back({name, c.inputs[inputs.size()]});
  std::mt19937 random(2);
  for (int order = 0; order < 20; ++order) {
    std::shuffle(inputs.begin(), inputs.end(), random);
    const size_t before = allocations().count;
    const Result<Session::Outputs> outputs = module.run_by_name("forward", inputs);
    EXPECT_TRUE(order == 0 || allocations().count == before);
    EXPECT_EQ(c.difference(must(outputs)), "");
  }
  const ValueView x = c.inputs[0];
  const auto error = [&](std::initializer_list<NamedInput> given) {
    return module.run_by_name("forward", given).error().message();
  };
  EXPECT_EQ(error({{"idz", x}}),
            "no input of 'forward' has the name 'idz'.\nUse one of 'ids', 'mask', 'past.0', 'past.1'.");
  EXPECT_EQ(error({{"ids", x}, {"ids", x}}), "'ids', an input of 'forward', is given twice");
  EXPECT_EQ(error({{"", x}, {"ids", x}}), "'mask', an input of 'forward', is missing");
  EXPECT_THAT(error({{"ids", x}, {"", x}, {"", x}, {"", x}, {"", x}, {"", x}}),
              HasSubstr("6 values are given"));
  EXPECT_THAT(load(fixture("mlp_portable")).run_by_name("forward", {{"x", x}}).error().message(),
              HasSubstr("The file has no names"));
}

TEST(Names, ServeTheCommandAlsoInASavedFile) {
  const Fixture& named = fixture("sessions/named_portable");
  const Words& in = named.cases[0].input_words;
  const TemporaryFolder folder;
  ASSERT_EQ(invoke({"optimize", named.path, "-o", folder.path("saved.pte")}).status, 0);
  const Outcome in_order = invoke({"run", named.path, "--input", in[0], "--input", in[1], "--input", in[2],
                                   "--input", in[3], "--input", in[4]});
  EXPECT_THAT(in_order.out, HasSubstr("output 1 'next.first': float32 [2, 3]"));
  const Outcome by_name =
      invoke({"run", folder.path("saved.pte"), "--input", "past.1=" + in[4], "--input", "mask=" + in[2],
              "--input", in[0], "--input", "ids=" + in[1], "--input", "past.0=" + in[3]});
  EXPECT_EQ(by_name.out, in_order.out) << by_name.err;
  EXPECT_THAT(invoke({"run", named.path, "--input", "idz=" + in[1]}).err, HasSubstr("Use one of 'ids'"));
  EXPECT_THAT(invoke({"inspect", named.path}).out, HasSubstr("'mask', float32 [2, 3]"));
  EXPECT_THAT(invoke({"inspect", named.path, "--json"}).out, HasSubstr(R"("name": "next.second")"));
}

TEST_P(Sessions, LeaveEveryFixturesOutputsInBoundBuffers) {
  std::vector<Fixture> models = all_fixtures();
  for (const char* name : {"wide_portable", "wide_xnnpack", "wide_dynamic_portable"})
    models.push_back(fixture(std::string("sessions/") + name));
  for (const Fixture& model : models) {
    Module module = load(model);
    for (const FixtureCase& c : model.cases) {
      std::vector<Buffer> buffers(c.outputs.size());
      for (size_t i = 0; i < buffers.size(); ++i) {
        if (must(module.method_info(c.method)).output(i).declared.kind() == Kind::Tensor)
          buffers[i].resize(c.outputs[i].nbytes(), 0xa5);
        ASSERT_EQ(module.bind_output(c.method, i, buffers[i]).error().message(), "") << model.name;
      }
      const Result<Session::Outputs> outputs = module.run(c.method, c.inputs);
      ASSERT_EQ(outputs.error().message(), "") << model.name;
      EXPECT_EQ(c.difference(*outputs), "") << model.name;
      for (size_t i = 0; i < buffers.size(); ++i) {
        EXPECT_TRUE(buffers[i].empty() || (*outputs)[i].tensor().data() == buffers[i].data()) << model.name;
        ASSERT_TRUE(module.bind_output(c.method, i, {}));
      }
    }
    ASSERT_TRUE(module.reset());
    EXPECT_EQ(model.check(module), "") << model.name << ", no longer bound";
  }
}

TEST_P(Sessions, ReadAndWriteTheCallersMemoryWithNoCopy) {
  for (const char* name : {"sessions/wide_portable", "sessions/wide_dynamic_portable"}) {
    const FixtureCase& c = fixture(name).cases[0];
    const TensorView& x = c.inputs[0].tensor();
    Addresses seen;
    Module module = load(fixture(name), &seen);
    // A write to the input would end the test.
    void* page = mmap(nullptr, x.nbytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memcpy(page, x.data(), x.nbytes());
    mprotect(page, x.nbytes(), PROT_READ);
    std::vector<float> projected(c.outputs[0].numel());
    ASSERT_TRUE(module.bind_output("forward", 0, bytes_of(projected)));
    EXPECT_EQ(c.difference(must(module.forward({TensorView(x.dtype(), page, x.shape())}))), "");
    EXPECT_THAT(seen.read, testing::Contains(page));
    EXPECT_THAT(seen.written, testing::Contains(projected.data()));
    munmap(page, x.nbytes());
    EXPECT_EQ(fixture(name).check(module), "");
  }
}

TEST_P(Sessions, TakeABoundOutputAsTheNextInputAndAllocateNothing) {
  const Fixture& wide = fixture("sessions/wide_portable");
  const TensorView& x = wide.cases[0].inputs[0].tensor();
  Module module = load(wide);
  std::vector<float> carried(x.numel());
  ASSERT_TRUE(module.bind_output("forward", 1, bytes_of(carried)));
  ASSERT_TRUE(module.forward({x}));
  const size_t before = allocations().count;
  const bool ran = module.forward({x}) && module.forward({TensorView(carried.data(), x.shape())});
  EXPECT_EQ(allocations().count, before);
  ASSERT_TRUE(ran);
  // It has been flipped and halved twice.
  for (size_t i = 0; i < carried.size(); ++i) ASSERT_EQ(carried[i], x.elements<float>()[i] / 4) << i;
}

TEST(SharedState, IsReadAsAnInputAsItWasBeforeTheRun) {
  Module module = must(Module::load(fixture_path("sessions/shared_total_portable.pte")));
  const int64_t row = 0;
  const TensorView zeros = must(module.state("forward"))[0].tensor;
  // The first row of the state becomes ones, and the sums of the input are taken off its own.
  const Span<const float> sums =
      must(module.forward({zeros, TensorView(&row, {1})}))[0].tensor().elements<float>();
  EXPECT_THAT(std::vector(sums.begin(), sums.end()), ElementsAre(2048, 0));
}

TEST_P(Sessions, RefuseBuffersThatDoNotSuit) {
  const Fixture& wide = fixture("sessions/wide_portable");
  Module module = load(wide);
  std::vector<float> floats(5000);
  const Span<uint8_t> memory = bytes_of(floats);
  const auto error = [&](size_t index, Span<uint8_t> buffer) {
    return module.bind_output("forward", index, buffer).error().message();
  };
  EXPECT_EQ(error(3, memory), "output 3 of 'forward' does not exist: the method has 3");
  EXPECT_THAT(error(1, memory.subspan(0, 100)), HasSubstr("takes 16384 bytes, but the buffer has 100"));
  EXPECT_THAT(error(1, memory.subspan(1, 17000)), HasSubstr("aligned for float32"));
  EXPECT_EQ(error(1, memory), "");
  EXPECT_THAT(error(2, memory.subspan(64, 12)), HasSubstr("memory that output 1 has"));
  const TensorView own = must(module.forward(wide.cases[0].inputs))[0].tensor();
  EXPECT_THAT(error(2, {static_cast<uint8_t*>(const_cast<void*>(own.data())), 12}),
              HasSubstr("session's own"));

  const Fixture& dynamic = fixture("sessions/wide_dynamic_portable");
  module = load(dynamic);
  ASSERT_EQ(error(1, memory.subspan(0, 8192)), "");
  EXPECT_THAT(dynamic.cases[0].check(module), HasSubstr("Output 1 is bound to 8192 bytes"));
  EXPECT_EQ(dynamic.cases[1].check(module), "");
}

TEST_P(Sessions, GoOnAfterEachCaseAsAClone) {
  for (const Fixture& model : with_state()) {
    Session session = load(model);
    for (const FixtureCase& c : model.cases) {
      Session clone = must(session.clone());
      EXPECT_EQ(c.check(session), "") << model.name;
      EXPECT_EQ(c.check(clone), "") << model.name;
      session = std::move(clone);
    }
  }
}

TEST_P(Sessions, GoOnAfterEachCaseFromWhatWasSaved) {
  for (const Fixture& model : with_state()) {
    Buffer saved = must(load(model).save());
    Module used = load(model);
    for (const FixtureCase& c : model.cases) {
      // One has run nothing, and the other everything.
      Module fresh = must(model.load());
      EXPECT_TRUE(used.reset());
      EXPECT_EQ(model.check(used), "") << model.name;
      saved.insert(saved.begin(), 0);
      for (Module* module : {&fresh, &used}) {
        EXPECT_EQ(module->restore(Bytes(saved).subspan(1, saved.size() - 1)).error().message(), "");
        EXPECT_EQ(c.check(*module), "") << model.name;
      }
      saved = must(used.save());
    }
  }
}

TEST_P(Sessions, KeepTheirStateIfWhatWasSavedIsRefused) {
  const Fixture& model = fixture("kv_cache_portable");
  Module module = load(model);
  Module other = load(fixture("kv_cache_initialized_portable"));
  ASSERT_EQ(model.cases[0].check(module), "");
  const Buffer saved = must(module.save());
  EXPECT_THAT(other.restore(saved).error().message(), HasSubstr("saved with another model"));
  EXPECT_THAT(module.restore({}).error().message(), HasSubstr("not a saved session"));
  EXPECT_THAT(module.restore(Bytes(saved).subspan(0, saved.size() / 2)).error().message(),
              HasSubstr("truncated"));
  for (size_t at = 0; at < saved.size(); ++at) {
    Buffer damaged = saved;
    damaged[at] ^= 0x41;
    ASSERT_FALSE(module.restore(damaged)) << at;
    ASSERT_EQ(must(module.save()), saved) << at;
  }
}

TEST_P(Sessions, KeepTheirStateWhenTheyReleaseMemory) {
  std::vector<Fixture> models = all_fixtures();
  models.push_back(fixture("sessions/kv_cache_unplanned_stored_portable"));
  for (const Fixture& model : models) {
    Module module = load(model);
    for (const FixtureCase& c : model.cases) {
      EXPECT_EQ(c.check(module), "") << model.name;
      EXPECT_TRUE(module.release_memory());
    }
  }
}

TEST_P(Sessions, GiveBackThePagesOfTheirResults) {
  const Fixture& wide = fixture("sessions/wide_portable");
  Module module = load(wide);
  const auto* result =
      static_cast<const uint8_t*>(must(module.forward(wide.cases[0].inputs))[1].tensor().data());
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const auto is_resident = [&] {
    unsigned char resident = 0;
    const uint8_t* page = result - reinterpret_cast<uintptr_t>(result) % page_bytes;
    return mincore(const_cast<uint8_t*>(page), 1, &resident) == 0 && resident % 2 == 1;
  };
  EXPECT_TRUE(is_resident());
  ASSERT_TRUE(module.release_memory());
  EXPECT_FALSE(is_resident());
}

TEST_P(Sessions, FindRoomForStateThatTheExportLeftUnplanned) {
  for (const std::string kind : {"zeros", "stored"}) {
    const Fixture& model = fixture("sessions/kv_cache_unplanned_" + kind + "_portable");
    Module module = load(model);
    EXPECT_EQ(model.check(module), "");
    EXPECT_EQ(must(module.not_optimized_because("forward")), "");
    ASSERT_EQ(must(module.state("forward")).size(), 1);
    EXPECT_EQ(must(module.state("forward"))[0].name, "cache");

    const TemporaryFolder folder;
    Fixture saved = model;
    saved.path = folder.path("saved.pte");
    ASSERT_EQ(invoke({"optimize", model.path, "-o", saved.path}).err.find("error"), std::string::npos);
    module = load(saved);
    EXPECT_EQ(model.check(module), "");
  }
}

TEST(SavedSession, OfTheFirstFormatIsRestored) {
  const Fixture& model = fixture("kv_cache_portable");
  Module module = must(Module::load(fixture_path("saved/session/kv_cache.pte")));
  ASSERT_EQ(module.restore(read_file(fixture_path("saved/session/after_one_case.bin"))).error().message(),
            "");
  EXPECT_EQ(model.cases[1].check(module), "");
}

}  // namespace
}  // namespace wick::test
