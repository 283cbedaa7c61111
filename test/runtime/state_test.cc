// Method::reset_state(), in the interpreter.
#include <gmock/gmock.h>

#include "test/runtime/device.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Adds its input to `total`, and gives the sum.
void accumulate(ProgramBuilder& p, int total) {
  p.call("test::add.out", {total, p.input(p.planned({2})), p.output(total), total});
}

void expect_to_start_at(const Floats& first, Device& device) {
  const Floats step{1, 10};
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(device.run({view_of(step)}), ElementsAre(first[0] + 1, first[1] + 10));
    EXPECT_THAT(device.run({view_of(step)}), ElementsAre(first[0] + 2, first[1] + 20));
    ASSERT_EQ(device.outcome(device.method.reset_state(device.diag)), "");
  }
}

TEST(ResetState, GivesZerosIfTheFileStoresNothing) {
  ProgramBuilder p;
  accumulate(p, p.planned({2}));
  Device device;
  ASSERT_EQ(device.load(p), "");
  expect_to_start_at({0, 0}, device);
}

TEST(ResetState, GivesWhatTheFileStoresThoughAViewLiesThereAndTheProgramHasGone) {
  ProgramBuilder p;
  const int total = p.state({3, 4});
  const int view = p.planned({1, 2});
  p[view].offset = p[total].offset;
  accumulate(p, total);
  Device device;
  ASSERT_EQ(device.load(p), "");
  device.program = Program();
  expect_to_start_at({3, 4}, device);
}

TEST(ResetState, GivesWhatADataFileStores) {
  ProgramBuilder p;
  const int total = p.planned({2});
  p[total].text = "total";
  accumulate(p, total);
  const Buffer file = build_data_file("total", {2}, bytes_of({5, 6}));
  DataFile data;
  Device device;
  ASSERT_EQ(data.load(file, device.diag), Status::Ok);
  device.config.data_files = {&data, 1};
  ASSERT_EQ(device.load(p), "");
  expect_to_start_at({5, 6}, device);
}

TEST(ResetState, LosesTheInputsAndTheOutputs) {
  Device device;
  EXPECT_THAT(device.outcome(device.method.reset_state(device.diag)), HasSubstr("not loaded"));
  ProgramBuilder p;
  accumulate(p, p.planned({2}));
  ASSERT_EQ(device.load(p), "");
  const Floats step{1, 2};
  device.run({view_of(step)});
  ASSERT_EQ(device.set_input(0, view_of(step)), "");
  ASSERT_EQ(device.method.reset_state(device.diag), Status::Ok);
  EXPECT_EQ(device.method.output(0).kind(), Kind::None);
  EXPECT_THAT(device.execute(), HasSubstr("is not set"));
}

TEST(ResetState, GivesSharedStateWhatAnotherMethodStores) {
  ProgramBuilder p;
  const int total = p.state({7, 8});
  p[total].arena = kSharedStateArena + 1;
  p.arena_sizes.push_back(32);
  ProgramBuilder storing = p;
  storing.name = "storing";
  p[total].data_index = 0;
  accumulate(p, total);
  p.other_methods = {storing};

  Buffer shared(32, 0xff);
  Device device;
  const Span<uint8_t> arenas[] = {device.arena, shared};
  device.config.arenas = arenas;
  device.config.keeps_shared_state = true;
  ASSERT_EQ(device.load(p), "");
  ASSERT_EQ(device.method.reset_state(device.diag), Status::Ok);
  EXPECT_EQ(shared.back(), 0);
  expect_to_start_at({7, 8}, device);

  p.other_methods[0].arena_sizes.back() = 64;
  p.other_methods[0][total].offset = 32;
  ASSERT_EQ(device.load(p), "");
  EXPECT_THAT(device.outcome(device.method.reset_state(device.diag)), HasSubstr("up to byte 40"));
}

}  // namespace
}  // namespace wick::test
