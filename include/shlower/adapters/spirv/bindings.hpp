// Finds bindings for what lowering adds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "shlower/adapters/spirv/module_index.hpp"
#include "shlower/adapters/spirv/shader.hpp"

namespace shlower::spirv::detail {

class binding_allocator {
 public:
  binding_allocator(const module_index& module, const options& settings) : module_(module), settings_(settings) {}

  // OpenGL gives each element of an array a binding.
  void note_taken(binding_point at, std::uint32_t count, bool is_ubo) {
    taken_.push_back({at.set, std::uint64_t{at.binding} + count, is_ubo});
  }
  void note_opengl() { is_opengl_ = true; }

  bool is_opengl() const {
    bool found = is_opengl_;
    module_.for_each_in(
        module_.layout().memory_model, module_.layout().globals, [&](instruction each, std::uint32_t /*position*/) {
          found |= each.opcode() == spv::OpExecutionMode && each[2] == spv::ExecutionModeOriginLowerLeft;
        });
    return found;
  }

  // OpenGL ignores sets, and nothing in a module need show that it is meant for OpenGL. So unless the
  // caller chose the set, the binding is above those of all UBOs, in whatever set.
  binding_point first_free() const {
    std::uint32_t next_set = 0;
    for (const taken& each : taken_) next_set = std::max(next_set, each.set + 1);
    binding_point free{settings_.set ? *settings_.set : (is_opengl() ? 0 : next_set), settings_.first_binding};
    const bool shifts = settings_.default_block == block_placement::first_binding && free.set == 0;
    std::uint64_t end = shifts ? 1 : 0;
    for (const taken& each : taken_) {
      if (each.set == free.set || (each.is_ubo && !settings_.set))
        end = std::max(end, each.end + (shifts && each.is_ubo ? 1 : 0));
    }
    free.binding = std::max(free.binding, static_cast<std::uint32_t>(end));
    if (settings_.layout) skip_past(*settings_.layout, free);
    return free;
  }

  // `dictated` is where the caller's layout has it.
  binding_point allocate(std::optional<binding_point> dictated, std::uint32_t count = 1) {
    if (dictated) return *dictated;
    if (!next_) next_ = first_free();
    const binding_point given = *next_;
    next_->binding += count;
    return given;
  }

 private:
  struct taken {
    std::uint32_t set;
    std::uint64_t end;
    bool is_ubo;
  };

  static void skip_past(const manifest& layout, binding_point& free) {
    const auto skip = [&](binding_point at, std::uint32_t count) {
      if (at.set == free.set) free.binding = std::max(free.binding, at.binding + count);
    };
    if (layout.table && !layout.table->push_constant_offset) skip(layout.table->at, 1);
    if (layout.uniforms && layout.uniforms->placement == block_placement::free_binding) skip(layout.uniforms->at, 1);
    for (const manifest::split_member& each : layout.split_members) skip(each.at, each.count);
    for (const manifest::counter_buffer& each : layout.counters) skip(each.at, 1);
  }

  const module_index& module_;
  const options& settings_;
  std::vector<taken> taken_;
  std::optional<binding_point> next_;
  bool is_opengl_ = false;
};

}  // namespace shlower::spirv::detail
