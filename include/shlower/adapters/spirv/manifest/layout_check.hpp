// Finds what collides in a layout that the caller dictates.
#pragma once

#include <functional>
#include <optional>
#include <tuple>

#include "shlower/adapters/spirv/analysis/describe.hpp"
#include "shlower/ops/descriptor.hpp"

namespace shlower::spirv::detail {

// Bindings of one set, or bytes of one block.
class claims {
 public:
  using namer = std::function<std::string()>;  // names can be long, and only two are ever needed

  void add(std::uint64_t space, std::uint64_t first, std::uint64_t count, namer owner, bool may_share = false) {
    all_.push_back({space, first, first + count, all_.size(), std::move(owner), may_share});
  }

  // Names two that overlap, unless both may.
  std::optional<std::string> conflict() {
    std::ranges::sort(all_, {}, [](const claim& each) { return std::tie(each.space, each.first, each.order); });
    const claim* furthest = nullptr;
    const claim* furthest_exclusive = nullptr;
    for (const claim& each : all_) {
      const auto reaches = [&](const claim* earlier, std::uint64_t place) {
        return earlier && earlier->space == each.space && earlier->end > place;
      };
      const claim* rival = each.may_share ? furthest_exclusive : furthest;
      if (reaches(rival, each.first)) return rival->owner() + " and " + each.owner();
      if (!reaches(furthest, each.end)) furthest = &each;
      if (!each.may_share) furthest_exclusive = &each;
    }
    return std::nullopt;
  }

 private:
  struct claim {
    std::uint64_t space;
    std::uint64_t first;
    std::uint64_t end;
    std::size_t order;
    namer owner;
    bool may_share;
  };

  std::vector<claim> all_;
};

inline std::string name_of_bound(const module_index& module, const used_binding& bound) {
  std::string name = module.name(bound.variable);
  if (name.empty()) name = module.name(module.pointee_of(bound.variable));
  return std::string(name_of(bound.kind)) + (name.empty() ? "" : " \"" + printable(name) + "\"");
}

inline std::optional<std::string> overlap_in_table(const manifest& layout) {
  claims bytes;
  bytes.add(0, 0, pages_descriptor::bytes, [] { return "the pages at offset 0"; });
  const auto add = [&](resource_kind kind, const std::vector<manifest::entry>& entries) {
    for (const manifest::entry& each : entries) {
      bytes.add(0, each.offset, table_bytes(kind, each.count), [kind, &each] {
        return named_at(name_of(kind), each.at) + " at offset " + std::to_string(each.offset);
      });
    }
  };
  add(resource_kind::ssbo, layout.buffers);
  add(resource_kind::image, layout.images);
  add(resource_kind::sampler, layout.samplers);
  return bytes.conflict();
}

// Between what the layout adds and what stays bound. OpenGL has no sets, but numbers each kind apart.
std::optional<std::string> binding_collision(const manifest& layout, const module_index& module,
                                             const binding_allocator& own, auto&& stays_bound) {
  claims bindings;
  const bool is_opengl = own.is_opengl();
  const auto add = [&](resource_kind kind, binding_range range, auto what, bool may_share = false) {
    bindings.add(
        is_opengl ? static_cast<std::uint32_t>(kind) : range.first.set, range.first.binding,
        is_opengl ? range.count : 1, [=] { return named_at(what(), range.first); }, may_share);
  };
  if (layout.table && !layout.table->push_constant_offset)
    add(resource_kind::ubo, {layout.table->at}, [] { return "the table"; });
  const bool shifts = layout.uniforms && layout.uniforms->placement == block_placement::first_binding;
  if (layout.uniforms && layout.uniforms->placement != block_placement::push_constants)
    add(resource_kind::ubo, {shifts ? binding_point{} : layout.uniforms->at}, [] { return "the default block"; });
  for (const manifest::counter_buffer& each : layout.counters)
    add(resource_kind::ssbo, {each.at},
        [&each] { return "the counters of binding " + std::to_string(each.old_binding); });
  for (const manifest::split_member& each : layout.split_members)
    add(resource_kind::image, {each.at, each.count}, [&each] { return "uniform \"" + printable(each.name) + "\""; });
  for (used_binding each : own.used()) {
    if (shifts && each.kind == resource_kind::ubo && each.first.set == 0) ++each.first.binding;
    if (stays_bound(each))
      add(
          each.kind, each, [&module, each] { return name_of_bound(module, each); }, true);
  }
  // Other stages' texel buffers. A split member's is its own binding again.
  if (is_opengl || !layout.split_members.empty()) return bindings.conflict();
  for (const manifest::entry& each : layout.images) {
    if (!each.is_plain)
      add(
          resource_kind::image, {each.at}, [] { return "texel buffer"; }, true);
  }
  return bindings.conflict();
}

}  // namespace shlower::spirv::detail
