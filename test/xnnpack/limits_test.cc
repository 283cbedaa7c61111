// Graphs that would cost XNNPACK far more than their size suggests.
#include "test/xnnpack/harness.h"

namespace wick::xnn::test {
namespace {

constexpr uint32_t kMegabyte = 1 << 20;

// Only the first element of the last node's result is an output, so the arguments stay small.
void finish_small(Net& net) {
  const Id result = net.add(K::Slice, {net.last().output});
  net.last().before = {0, 0, 0, 0};
  net.last().sizes = {1, 1, 1, 1};
  net.graph.values[result] = output(1, T::F32, {1, 1, 1, 1});
  net.outputs = {result};
}

Id pad(Net& net, Id x, std::vector<uint32_t> after) {
  const Id padded = net.add(K::Pad, {x});
  net.last().before = {0, 0, 0, 0};
  net.last().after = std::move(after);
  return padded;
}

TEST(Limits, AreMetBeforeXnnpackAllocates) {
  const struct {
    const char* message;
    void (*add)(Net&, Id);
  } cases[] = {
      {"bytes for more workspace",
       [](Net& net, Id x) {
         pad(net, x, {0, 20000, 20000, 0});
       }},
      {"bytes for more workspace",  // For the second operand, whose one column is packed as a whole tile.
       [](Net& net, Id x) {
         const Id columns = pad(net, x, {0, 30000, 0, 0});
         net.add(K::BatchMatMul, {columns, columns});
       }},
      {"bytes for operators",
       [](Net& net, Id x) {
         net.add(K::ResizeBilinear, {x}), net.last().sizes = {200, 200};
       }},
      {"bytes for operators",
       [](Net& net, Id x) {
         net.add(K::Conv, {x, net.weights(T::F32, {1, 20, 20, 1})});
         net.last().window = {{1, 1, 1, 30, 30}, {1, 1, 1, 30, 30}};
       }},
      {"bytes for operators",
       [](Net& net, Id x) {
         net.add(K::TransposedConv, {x, net.weights(T::F32, {1, 17, 17, 1})});
         net.last().window = {{1, 16}, {1, 16}};
       }},
      {"bytes for operators",
       [](Net& net, Id x) {
         net.add(K::MaxPool, {x});
         net.last().window = {{50, 1, 1, 49, 49}, {50, 1, 1, 49, 49}};
       }},
      {"bytes for packed weights",  // Each group's two channels are packed as a whole tile.
       [](Net& net, Id x) {
         net.add(K::Conv, {pad(net, x, {0, 3, 3, 5999}), net.weights(T::F32, {12000, 4, 4, 1})});
         net.last().groups = 6000;
       }},
      {"bytes for a constant in another type",
       [](Net& net, Id x) {
         net.add(K::Add, {x, net.weights(T::QInt8, {300000})});
       }},
      {"node 0 (average pool): it would take 8000004 steps for each element",
       [](Net& net, Id x) {
         net.add(K::AveragePool, {x});
         net.last().window = {{4000, 1, 1, 3999, 0}, {4000, 1, 1, 3999, 0}};
       }},
      {"both must be from 1 to 4194303",
       [](Net& net, Id x) {
         net.add(K::ResizeBilinear, {x}), net.last().sizes = {1, 1 << 22};
       }},
      {"it has 32769 nodes, but may have at most 32768",
       [](Net& net, Id x) {
         for (int i = 0; i < 32768; ++i) x = net.add(K::Negate, {x});
       }},
  };
  for (const auto& c : cases) {
    Net net;
    c.add(net, net.input(T::F32, {1, 1, 1, 1}));
    finish_small(net);
    Session session;
    session.config.limits.delegate_bytes = kMegabyte;
    Delegate* delegate = session.load(net.graph);
    EXPECT_NE(delegate != nullptr ? prepare_for(session, *delegate, net, {{1, 1, 1, 1}}) : session.status,
              Status::Ok);
    EXPECT_TRUE(mentions(session.message(), c.message)) << "case " << &c - cases;
  }
}

TEST(Limits, CountTheValueBeforeAClamp) {
  Net net;
  const Id x = net.input(T::F32, {300, 1000});
  net.add(K::Add, {x, x});
  net.last().range = {0, 1};
  Session session;
  session.config.limits.delegate_bytes = kMegabyte;
  Delegate* delegate = session.load(net.finish().graph);
  ASSERT_NE(delegate, nullptr) << session.message();
  EXPECT_EQ(prepare_for(session, *delegate, net, {{300, 1000}}), Status::LimitExceeded);
}

TEST(Limits, ARefusedShapeOrANewRuntimeCostsNothing) {
  Net net;
  const Id product =
      net.add(K::DepthwiseConv, {net.input(T::F32, {400, 4, 4, 64}), net.weights(T::F32, {1, 1, 1, 64})});
  net.last().groups = 64;
  net.add(K::ArgMaxPool, {product});  // So it is built again for each shape.
  net.last().window = {{2}, {2}};
  Session session;
  session.config.limits.delegate_bytes = 20'000;
  Delegate* delegate = session.load(net.finish().graph);
  ASSERT_NE(delegate, nullptr) << session.message();
  for (int round = 0; round < 50; ++round) {
    ASSERT_EQ(prepare_for(session, *delegate, net, {{400, 4, 4, 64}}), Status::LimitExceeded);
    ASSERT_TRUE(
        mentions(session.message(), "is 20000.\nIf the model is sound, raise Limits::delegate_bytes"));
    ASSERT_TRUE(gives_reference(session, *delegate, net, {{1, 2, 2, 64}}));
    ASSERT_TRUE(gives_reference(session, *delegate, net, {{1, 2, 4, 64}}));
  }
}

}  // namespace
}  // namespace wick::xnn::test
