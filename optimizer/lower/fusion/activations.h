// Finds the activation functions in a graph, among them those that the exporter has decomposed.
#pragma once

#include <unordered_map>

#include "kernels/dot/activation.h"
#include "optimizer/lower/fusion/matcher.h"

namespace wick::opt {

struct FoundActivation {
  dot::Activation activation;
  const Node* last;
  /// In place of the activation: the slope of a leaky ReLU, or the constant with those of a PReLU.
  std::optional<float> slope = {};
  VarId slopes = kNoVar;
};

/// By its input. Nothing else reads that, or any step on the way.
std::unordered_map<VarId, FoundActivation> find_activations(const Matcher& matcher);

/// Makes `first` go on to do `second`, if one activation can do both.
bool append_activation(dot::Activation& first, const dot::Activation& second);

}  // namespace wick::opt
