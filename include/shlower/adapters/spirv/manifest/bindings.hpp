// Finds bindings for what lowering adds.
#pragma once

#include <array>
#include <optional>

#include "shlower/adapters/spirv/binary/module_index.hpp"
#include "shlower/adapters/spirv/shader.hpp"

namespace shlower::spirv::detail {

inline constexpr std::uint32_t guaranteed_sets = 4;

// The bindings from 16 on go to the stages in turn, 16 at a time. That leaves the low ones to the
// other stages' own resources, and each OpenGL stage starts below the 84 UBO bindings that it promises.
inline constexpr std::uint32_t stage_bindings = 16;
inline constexpr std::uint32_t stage_turns = 6;

// Models that can meet in a pipeline have different turns. A compute shader meets none.
constexpr std::optional<std::uint32_t> turn_of(std::uint32_t model) {
  constexpr std::uint32_t task_ext = 5364;
  constexpr std::uint32_t mesh_ext = 5365;
  if (model >= spv::ExecutionModelRayGenerationKHR && model <= spv::ExecutionModelCallableKHR)
    return model - spv::ExecutionModelRayGenerationKHR;
  switch (model) {
    case spv::ExecutionModelVertex:
    case spv::ExecutionModelTaskNV:
    case task_ext: return 0;
    case spv::ExecutionModelFragment: return 1;
    case spv::ExecutionModelGeometry:
    case spv::ExecutionModelMeshNV:
    case mesh_ext: return 2;
    case spv::ExecutionModelTessellationControl: return 3;
    case spv::ExecutionModelTessellationEvaluation: return 4;
    default: return std::nullopt;
  }
}

struct used_binding : binding_range {
  resource_kind kind = resource_kind::ubo;
  id variable = id::none;
  bool must_be_last = false;  // Vulkan allows a variable count only on a set's last binding

  std::uint64_t end() const { return std::uint64_t{first.binding} + count; }
};

// One that is unused, or else one that can take another binding.
inline std::uint32_t choose_set(std::span<const used_binding> used) {
  std::array<unsigned, guaranteed_sets> cost{};
  std::uint64_t next = 0;
  for (const used_binding& each : used) {
    next = std::max(next, std::uint64_t{each.first.set} + 1);
    if (each.first.set < guaranteed_sets) cost[each.first.set] |= each.must_be_last ? 3U : 1U;
  }
  if (next < guaranteed_sets) return static_cast<std::uint32_t>(next);
  return static_cast<std::uint32_t>(cost.rend() - std::min_element(cost.rbegin(), cost.rend()) - 1);
}

class binding_allocator {
 public:
  binding_allocator(module_index& module, const options& settings) : module_(module), settings_(settings) {}

  void note_used(const used_binding& binding) { used_.push_back(binding); }
  void note_opengl() { is_opengl_ = true; }

  std::span<const used_binding> used() const { return used_; }

  bool is_opengl() const {
    bool found = is_opengl_;
    module_.for_each_note([&](instruction each) {
      found |= each.opcode() == spv::OpExecutionMode && each[2] == spv::ExecutionModeOriginLowerLeft;
    });
    return found;
  }

  // The binding after all that are in the way, unless that is too near the last one there is.
  std::uint32_t first_above(std::uint32_t set) const {
    std::uint64_t end = 0;
    for_each_occupied(set, [&](std::uint64_t /*first*/, std::uint64_t past) { end = std::max(end, past); });
    return std::max(settings_.first_binding.value_or(0), end <= INT32_MAX ? static_cast<std::uint32_t>(end) : 0);
  }

  // `dictated` is where the caller's layout has it.
  binding_point allocate(std::optional<binding_point> dictated, std::uint32_t count = 1) {
    if (dictated) return *dictated;
    if (!set_) start();
    if (turn_ && count > stage_bindings) {
      module_.fail(error_code::limit_exceeded, "an array in a loose uniform needs more than a stage's 16 bindings",
                   "lower the stages together as a program, or choose the first binding");
      turn_.reset();
    }
    std::uint64_t first = in_turn(next_, count);
    for (const auto& [begin, end] : occupied_) {
      if (begin < first + count && first < end) first = in_turn(end, count);
    }
    next_ = first + count;
    if (next_ > std::uint64_t{UINT32_MAX} + 1)
      module_.fail(error_code::limit_exceeded, "no binding is free", "choose another set or a lower first binding");
    return {*set_, static_cast<std::uint32_t>(first)};
  }

 private:
  void start() {
    set_ = settings_.set ? *settings_.set : (is_opengl() ? 0 : choose_set(used_));
    for (const std::uint32_t position : module_.layout().entry_points) {
      if (!turn_ && !settings_.first_binding) turn_ = turn_of(module_.at(position)[1]);
    }
    next_ = turn_ ? 0 : first_above(*set_);
    for_each_occupied(*set_, [&](std::uint64_t first, std::uint64_t end) { occupied_.push_back({first, end}); });
    for (const binding_range& each : settings_.reserved) {
      if (each.first.set == *set_)
        occupied_.push_back({each.first.binding, std::uint64_t{each.first.binding} + each.count});
    }
    std::ranges::sort(occupied_);
  }

  // The first place from `binding` on where `count` bindings are all this stage's.
  std::uint64_t in_turn(std::uint64_t binding, std::uint32_t count) const {
    if (!turn_) return binding;
    constexpr std::uint64_t period = std::uint64_t{stage_bindings} * stage_turns;
    const std::uint64_t start = std::uint64_t{stage_bindings} * (*turn_ + 1);
    if (binding <= start) return start;
    const std::uint64_t within = (binding - start) % period;
    return within + count <= stage_bindings ? binding : binding - within + period;
  }

  // OpenGL ignores sets, and nothing in a module need show that it is meant for OpenGL. So unless the
  // caller chose the set, a UBO is in the way in whatever set it is.
  void for_each_occupied(std::uint32_t set, auto&& visit) const {
    const bool shifts = settings_.default_block == block_placement::first_binding && set == 0;
    if (shifts) visit(0, 1);
    for (const used_binding& each : used_) {
      const bool is_ubo = each.kind == resource_kind::ubo;
      if (each.first.set == set || (is_ubo && !settings_.set))
        visit(each.first.binding, each.end() + (shifts && is_ubo ? 1 : 0));
    }
    if (!settings_.layout) return;
    const manifest& layout = *settings_.layout;
    const auto note = [&](binding_point at, std::uint32_t count) {
      if (at.set == set) visit(at.binding, std::uint64_t{at.binding} + count);
    };
    if (layout.table && !layout.table->push_constant_offset) note(layout.table->at, 1);
    if (layout.uniforms && layout.uniforms->placement == block_placement::free_binding) note(layout.uniforms->at, 1);
    for (const manifest::split_member& each : layout.split_members) note(each.at, each.count);
    for (const manifest::counter_buffer& each : layout.counters) note(each.at, 1);
    for (const manifest::entry& each : layout.images) note(each.at, 1);
  }

  module_index& module_;
  const options& settings_;
  std::vector<used_binding> used_;
  bool is_opengl_ = false;
  std::optional<std::uint32_t> set_;
  std::optional<std::uint32_t> turn_;
  std::vector<std::array<std::uint64_t, 2>> occupied_;  // in the set, sorted
  std::uint64_t next_ = 0;
};

}  // namespace shlower::spirv::detail
