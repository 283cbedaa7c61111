// What the system can do to wick: refuse memory, fill the disk, kill it, and hand it odd files.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <unordered_set>

#include "api/attempt.h"
#include "cli/commands.h"
#include "test/cli/invoke.h"
#include "test/support/allocations.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Failing every allocation takes time that is quadratic in their number: hours, for all the fixtures. So
// WICK_SWEEP=stacks takes them all, but fails an allocation only if its call stack is new. WICK_SWEEP=all
// fails each.
std::string_view sweep() { return std::getenv("WICK_SWEEP") != nullptr ? std::getenv("WICK_SWEEP") : ""; }

std::vector<Fixture> swept_fixtures() {
  if (!sweep().empty()) return all_fixtures();
  return {fixture("mlp_portable"), fixture("external_weights_xnnpack"), fixture("cond_portable")};
}

template <class Step>
std::vector<bool> find_known_stacks(const Step& step) {
  static std::unordered_set<uint64_t> seen;
  std::vector<uint64_t> hashes;
  hashes.reserve(size_t{1} << 22);
  record_stacks(&hashes);
  EXPECT_EQ(step(), Status::Ok);
  record_stacks(nullptr);
  std::vector<bool> is_known(hashes.size());
  for (size_t i = 0; i < hashes.size(); ++i) is_known[i] = !seen.insert(hashes[i]).second;
  return is_known;
}

// Calls `Status step()` and then `check`, with the step's first allocation failing, then its second, and so
// on.
template <class Step, class Check>
void fail_each_allocation(const std::string& name, Step step, Check check) {
  ASSERT_EQ(step(), Status::Ok) << name;  // The first run may allocate for good.
  check(Status::Ok);
  std::vector<bool> is_known;
  if (sweep() == "stacks") {
    is_known = find_known_stacks(step);
    check(Status::Ok);
  }
  bool had_enough = false;
  for (int64_t successes = 0; !had_enough && !testing::Test::HasFailure(); ++successes) {
    if (static_cast<size_t>(successes) < is_known.size() && is_known[static_cast<size_t>(successes)])
      continue;
    const size_t held = allocations().held;
    fail_new_after(successes);
    const Status status = step();
    had_enough = fail_new_after(-1);
    check(status);
    const size_t leaked = allocations().held - held;
    // Some failures have a way round, such as running a method as it was exported.
    EXPECT_TRUE(status == Status::Ok || (status == Status::OutOfMemory && !had_enough))
        << name << ", allocation " << successes;
    EXPECT_EQ(leaked, 0) << name << ", allocation " << successes;
    EXPECT_FALSE(successes == 0 && status == Status::Ok) << "allocations are not being failed";
  }
}

TEST(Faults, AModuleIsRightAfterAnyOneAllocationOfALoadFails) {
  for (const Fixture& model : swept_fixtures()) {
    for (const bool optimize : {false, true}) {
      ModuleOptions options;
      options.threads = 1;
      options.optimize = optimize;
      options.data_paths = model.data_paths;
      const FixtureCase& first = model.cases[0];
      std::optional<Module> module;
      const auto load_and_run = [&] {
        Result<Module> loaded = Module::load(model.path, options);
        if (!loaded) return loaded.error().code();
        return module.emplace(*std::move(loaded)).run(first.method, first.inputs).error().code();
      };
      fail_each_allocation(model.name, load_and_run, [&](Status /*status*/) {
        if (module.has_value()) {
          EXPECT_TRUE(module->reset_state(first.method));
          EXPECT_EQ(first.check(*module), "") << model.name;
        }
        module.reset();
      });
    }
  }
}

TEST(Faults, OptimizeLeavesTheOldFileOrTheNewAfterAnyOneAllocationFails) {
  const Buffer old = buffer_of("old");
  std::ostream nowhere(nullptr);
  for (const Fixture& model : swept_fixtures()) {
    for (const char* backend : {"xnnpack", "portable"}) {
      const TemporaryFolder folder;
      cli::OptimizeOptions flags;
      flags.model = model.path;
      flags.data = model.data_paths;
      flags.backend = backend;
      flags.output = folder.write("out.pte", old);
      const cli::Console console{nowhere, nowhere};
      const auto optimize = [&] {
        return attempt([&](Diagnostic& diag) { return cli::optimize(flags, console, diag); }).error().code();
      };
      fail_each_allocation(model.name, optimize, [&](Status status) {
        EXPECT_THAT(folder.names(), ElementsAre("out.pte"));
        if (status != Status::Ok && read_file(flags.output) == old) return;
        ModuleOptions options;
        options.threads = 1;
        options.data_paths = model.data_paths;
        Result<Module> saved = Module::load(flags.output, options);
        EXPECT_EQ(saved ? model.check(*saved) : saved.error().message(), "") << model.name;
        folder.write("out.pte", old);
      });
    }
  }
}

// The wait status of a child that calls `int body()`.
template <class Body>
int in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) _exit(body());
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Faults, AFullDiskOrAKillLeavesAModelThatIsOptimizedInPlace) {
  const Buffer model = read_file(fixture("cnn_portable").path);
  const TemporaryFolder folder;
  const std::string path = folder.write("model.pte", model);
  for (const bool is_killed : {false, true}) {
    for (const rlim_t room : {0, 100, 4000}) {
      const int status = in_child([&] {
        // The signal comes in the middle of the write that passes the limit.
        const auto die = [](int /*signal*/) { raise(SIGKILL); };
        std::signal(SIGXFSZ, is_killed ? +die : SIG_IGN);
        const rlimit limit{room, room};
        setrlimit(RLIMIT_FSIZE, &limit);
        const Outcome outcome = invoke({"optimize", path, "-o", path});
        return outcome.err.find("cannot write") != std::string::npos ? outcome.status : 0;
      });
      EXPECT_TRUE(is_killed ? WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 1);
      EXPECT_EQ(read_file(path), model);
      // Where a file cannot be made without a name, a kill leaves the unfinished one.
      EXPECT_TRUE(is_killed || folder.names().size() == 1);
    }
  }
#ifdef __linux__
  EXPECT_THAT(invoke({"optimize", path, "-o", "/dev/full"}).err, HasSubstr("No space left on device"));
#endif
}

TEST(Faults, APathMayHaveAnyCharactersAndAReplacedFileStaysPrivate) {
  const TemporaryFolder folder;
  Words names{"my model.pte", "модель 模型 🕯.pte", "'\"$x,y", std::string(255, 'n')};
#ifndef __APPLE__  // Its file system takes only UTF-8.
  names.emplace_back("\xff");
#endif
  for (const std::string& name : names) {
    const std::string path = folder.write(name, read_file(fixture("mlp_portable").path));
    ASSERT_EQ(chmod(path.c_str(), 0600), 0);
    EXPECT_EQ(invoke({"optimize", path, "-o", path}).err, "");
    EXPECT_EQ(invoke({"run", path, "--output-dir", folder.path("out " + name.substr(0, 30))}).status, 0);
    struct stat file {};
    ASSERT_EQ(stat(path.c_str(), &file), 0);
    EXPECT_EQ(file.st_mode & 0777, 0600);
    Result<Module> module = Module::load(path);
    EXPECT_EQ(module ? fixture("mlp_portable").check(*module) : module.error().message(), "");
  }
}

TEST(Faults, EachCommandSaysWhatIsWrongWithAFile) {
  const TemporaryFolder folder;
  const std::string out = folder.path("out");
  const std::pair<std::string, const char*> files[] = {
      {folder.path("нет 无.pte"), "нет 无.pte': there is no such file"},
      {folder.write("empty", {}), "empty"},
      {folder.path(), "it is a folder"},
      {"/dev/zero", "it is a device"},
      {fixture_path("older/refused_0.6_channels_last.pte"), "Export it again with ExecuTorch 1.2"},
      {fixture_path("older/refused_1.1_channels_last.pte"), "Export it again with ExecuTorch 1.2"},
      {fixture_path("older/refused_1.1_external_channels_last.pte"), "Export it again with ExecuTorch 1.2"}};
  for (const auto& [path, message] : files) {
    for (const Words& words :
         {Words{"run", path}, {"bench", path}, {"inspect", path}, {"optimize", path, "-o", out}}) {
      const Outcome outcome = invoke(words);
      EXPECT_EQ(outcome.status, 1) << words[0];
      EXPECT_THAT(outcome.err, HasSubstr(message)) << words[0];
    }
  }
  const std::string model = fixture("mlp_portable").path;
  EXPECT_THAT(invoke({"optimize", model, "-o", folder.path()}).err, HasSubstr("Is a directory"));
  EXPECT_THAT(invoke({"optimize", model, "-o", out + "/x"}).err, HasSubstr("No such file or directory"));
  EXPECT_THAT(invoke({"run", model, "--data", fixture_path("older/refused_0.6_weights.ptd")}).err,
              HasSubstr("Export the model again with 0.7 or later"));
  EXPECT_THAT(folder.names(), ElementsAre("empty"));

  const std::string secret = folder.write("secret", read_file(model));
  ASSERT_EQ(chmod(secret.c_str(), 0), 0);
  const auto is_refused = [&] {
    constexpr uid_t kNobody = 65534;  // Root can read anything.
    if (geteuid() == 0 && seteuid(kNobody) != 0) return 2;
    return invoke({"run", secret}).err.find("permission is denied") != std::string::npos ? 0 : 1;
  };
  EXPECT_EQ(in_child(is_refused), 0);
}

}  // namespace
}  // namespace wick::test
