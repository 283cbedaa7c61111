// Views of tensors that are not in C order, which the exporter declares in C order all the same.
#include <algorithm>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "test/runtime/device.h"

namespace wick::test {
namespace {

using Sizes = std::vector<int32_t>;
using testing::HasSubstr;

const Sizes kImage = {2, 3, 2, 4};

Floats counting() {
  Floats numbers(48);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return numbers;
}

int channels_last_input(ProgramBuilder& p, int slot) {
  p[slot].dim_order = {0, 2, 3, 1};
  return p.input(slot);
}

int at_the_place_of(ProgramBuilder& p, int base, const Sizes& sizes) {
  const int view = p.unplanned(sizes);
  p[view].arena = p[base].arena;
  p[view].offset = p[base].offset;
  return view;
}

void copy(ProgramBuilder& p, int from, int to) { p.call("aten::alias_copy.out", {from, to, to}); }

Floats run_on_image(Device& device) {
  const Floats x = counting();
  return device.run({TensorView(x.data(), Shape(Span<const int32_t>(kImage)))});
}

TEST(ViewOrder, AStaticViewReadsItsBaseInCOrder) {
  for (const Sizes& sizes : {Sizes{2, 3, 8}, {2, 3, 4, 2}, {2, 1, 3, 2, 2, 2, 1}, {1, 2, 3, 8}, kImage}) {
    ProgramBuilder p;
    const int image = channels_last_input(p, p.planned(kImage));
    copy(p, at_the_place_of(p, image, sizes), p.output(p.planned(sizes)));
    Device device;
    ASSERT_EQ(device.load(p), "");
    EXPECT_EQ(run_on_image(device), counting()) << testing::PrintToString(sizes);
  }
}

TEST(ViewOrder, EachOfManyBasesIsFoundWhereverItLies) {
  std::mt19937 random(1);
  for (size_t count = 1; count <= 12; ++count) {
    std::vector<uint64_t> places(count);
    std::iota(places.begin(), places.end(), 0);
    std::shuffle(places.begin(), places.end(), random);
    ProgramBuilder p;
    for (const uint64_t place : places) p[channels_last_input(p, p.planned(kImage))].offset = 192 * place;
    for (const int image : p.inputs)
      copy(p, at_the_place_of(p, image, {2, 3, 8}), p.output(p.planned({2, 3, 8})));
    Device device;
    device.arena.resize(8192);
    ASSERT_EQ(device.load(p), "");
    const Floats x = counting();
    device.run(std::vector<ValueView>(count, TensorView(x.data(), Shape(Span<const int32_t>(kImage)))));
    for (size_t i = 0; i < count; ++i) EXPECT_EQ(device.output(i), x) << i << " of " << count;
  }
}

TEST(ViewOrder, ADynamicViewDoesToo) {
  ProgramBuilder p;
  const int image = channels_last_input(p, p.dynamic({2, 3, 3, 5}));
  const int view = p.unplanned({2, 3, 15});
  p[view].dynamism = 1;
  const int size =
      p.list(Kind::IntList, {p.literal(Kind::Int, 2), p.literal(Kind::Int, 3), p.literal(Kind::Int, -1)});
  p.call("executorch_prim::et_view.default", {image, size, view});
  copy(p, view, p.output(p.dynamic({2, 3, 15})));
  Device device;
  ASSERT_EQ(device.load(p), "");
  EXPECT_EQ(run_on_image(device), counting());
}

TEST(ViewOrder, OnlyAConstantAfterTheInputsIsAViewOfAnEarlierOne) {
  for (const bool is_view : {false, true}) {
    ProgramBuilder p;
    const int base = p.constant({0, 1, 2, 3, 4, 5});
    p[base].sizes = {2, 3};
    p[base].dim_order = {1, 0};
    if (is_view) p.input(p.planned({1}));
    const int twin = p.unplanned({2, 1, 3});
    p[twin].data_index = p[base].data_index;
    if (!is_view) p.input(p.planned({1}));
    copy(p, twin, p.output(p.planned({2, 1, 3})));
    Device device;
    ASSERT_EQ(device.load(p), "");
    EXPECT_EQ(device.run({view_of({0})}), is_view ? Floats({0, 2, 4, 1, 3, 5}) : Floats({0, 1, 2, 3, 4, 5}));
  }
}

TEST(ViewOrder, ALaterTensorAtTheSamePlaceIsNoView) {
  ProgramBuilder p;
  const int image = channels_last_input(p, p.planned(kImage));
  const int plain = p.planned(kImage);
  const int later = at_the_place_of(p, image, kImage);
  copy(p, image, plain);
  p.delegate("Scale", bytes_of({1}), true, {plain, later});
  copy(p, at_the_place_of(p, image, {48}), p.output(p.planned({48})));
  Device device;
  ASSERT_EQ(device.load(p), "");
  EXPECT_EQ(run_on_image(device), counting());
}

TEST(ViewOrder, AViewThatCannotBeFollowedIsRefused) {
  for (const bool is_delegated : {false, true}) {
    ProgramBuilder p;
    const Sizes sizes = is_delegated ? Sizes{2, 3, 8} : Sizes{2, 24};
    const int view = at_the_place_of(p, channels_last_input(p, p.planned(kImage)), sizes);
    const int result = p.output(p.planned(sizes));
    is_delegated ? p.delegate("Scale", bytes_of({1}), true, {view, result}) : copy(p, view, result);
    EXPECT_THAT(Device().load(p), HasSubstr("Call .contiguous() before the reshape"));
  }
}

}  // namespace
}  // namespace wick::test
