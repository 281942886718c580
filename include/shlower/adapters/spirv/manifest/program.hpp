// Lowers the stages of one pipeline so that they share one table and one default block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "shlower/adapters/spirv/analysis/variables.hpp"
#include "shlower/adapters/spirv/binary/module_reader.hpp"

namespace shlower::spirv {

namespace detail {

// A module that cannot be read has none.
void with_bindings_of(std::span<const std::uint32_t> stage, const options& settings, auto&& visit) {
  module_index module = module_reader::read(stage, true);
  variable_list variables(module, settings);
  if (!module.error()) visit(variables.bindings());
}

// A set and a first binding that are free in every stage.
inline options with_free_bindings(std::span<const shader> stages, options shared) {
  std::vector<used_binding> used;
  for (const shader& stage : shared.set ? std::span<const shader>() : stages) {
    with_bindings_of(stage.words, shared, [&](const binding_allocator& own) {
      used.insert(used.end(), own.used().begin(), own.used().end());
      if (own.is_opengl()) shared.set = 0;
    });
  }
  if (!shared.set) shared.set = choose_set(used);
  for (const shader& stage : stages) {
    with_bindings_of(stage.words, shared, [&](const binding_allocator& own) {
      shared.first_binding = own.first_above(*shared.set);
      shared.reserved.insert(shared.reserved.end(), own.used().begin(), own.used().end());
    });
  }
  return shared;
}

}  // namespace detail

// For `options::reserved`.
inline std::vector<binding_range> used_bindings(std::span<const std::uint32_t> words) {
  std::vector<binding_range> found;
  detail::with_bindings_of(
      words, {}, [&](const detail::binding_allocator& own) { found.assign(own.used().begin(), own.used().end()); });
  return found;
}

// `lower_stage(shader&)` calls `shlower::lower` with the passes, and may be called twice for a stage.
// The first stage's options serve all, and each ends with the same manifest. There is a result for
// each stage; if any is a refusal, no stage has changed.
std::vector<result> lower_program(std::span<shader> stages, auto&& lower_stage) {
  if (stages.empty()) return {};
  options shared = detail::with_free_bindings(stages, stages.front().options);
  std::vector<result> results(stages.size());
  std::vector<shader> lowered(stages.size());
  const auto lower_all = [&] {
    for (std::size_t index = 0; index < stages.size(); ++index) {
      lowered[index] = {stages[index].words, shared, *shared.layout};
      results[index] = lower_stage(lowered[index]);
      std::vector<std::string_view> features = shared.layout->required_features;
      for (const std::string_view each : lowered[index].manifest.required_features) {
        if (std::ranges::find(features, each) == features.end()) features.push_back(each);
      }
      shared.layout = lowered[index].manifest;
      shared.layout->required_features = features;
    }
    return std::ranges::all_of(results, [](const result& each) { return static_cast<bool>(each); });
  };

  // In a first round, each stage adds to the layout what the earlier ones lack.
  if (!shared.layout || shared.may_extend_layout) {
    if (!shared.layout) shared.layout.emplace();
    shared.may_extend_layout = true;
    if (!lower_all()) return results;
  }
  if (!lower_all()) return results;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    stages[index].words = std::move(lowered[index].words);
    stages[index].manifest = *shared.layout;
  }
  return results;
}

}  // namespace shlower::spirv
