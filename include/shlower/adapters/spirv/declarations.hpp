// Tells the passes which resources a module declares, and records in the manifest where they went.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shlower/adapters/spirv/context.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/uniform.hpp"

namespace shlower::spirv::detail {

class declarations {
 public:
  explicit declarations(context& c) : c_(c) {}

  void for_each_resource(auto& found) {
    for (std::uint32_t index = 0; index < c_.variables.all().size(); ++index) {
      const variable& each = c_.variables[index];
      if (each.kind == resource_kind::uniform) {
        found(resource_declaration{
            .kind = each.kind, .id = index, .content = each.content, .initial = initializer(each)});
      } else if (each.kind != resource_kind::ubo) {
        found(declaration(each.kind, index));
        if (each.has_sampler) found(declaration(resource_kind::sampler, index));
      }
    }
  }

  std::uint32_t declare(const descriptor_table& table, manifest& out) {
    const std::uint32_t index = c_.variables.add_block(table.size);
    out.table = {*c_.variables[index].at, table.size};
    out.buffer_alignment = table.buffer_alignment;
    for (const table_entry& entry : table.entries) {
      const variable& old = c_.variables[entry.resource.id];
      const resource_kind kind = entry.resource.kind;
      const manifest::entry made{old.at.value_or(binding_point{}), entry.count, entry.offset,
                                 kind == resource_kind::image && c_.views.is_storage_image(old)};
      if (kind == resource_kind::ssbo) out.buffers.push_back(made);
      if (kind == resource_kind::image) out.images.push_back(made);
      if (kind == resource_kind::sampler) out.samplers.push_back(made);
    }
    return index;
  }

  std::uint32_t declare(const default_block& block, manifest& out) {
    const std::uint32_t index = c_.variables.add_block(block.size);
    out.uniforms = {*c_.variables[index].at, block.size, {block.initial.begin(), block.initial.end()}};
    for (const uniform_placement& placed : block.members) {
      const variable& old = c_.variables[placed.id];
      manifest::uniform& member =
          out.uniforms->members.emplace_back(describe(*old.content, c_.module.name(old.result), placed.offset));
      member.location = c_.module.decoration(old.result, spv::DecorationLocation);
    }
    return index;
  }

 private:
  // OpenGL numbers sampled and storage images apart.
  resource_declaration declaration(resource_kind kind, std::uint32_t index) {
    const variable& each = c_.variables[index];
    resource_declaration made{.kind = kind, .id = index, .count = each.count};
    if (!each.at) return made;
    const bool is_storage = kind == resource_kind::image && c_.views.is_storage_image(each);
    const std::array<std::uint64_t, 2> key{std::uint64_t{each.at->set} << 32 | each.at->binding,
                                           static_cast<std::uint64_t>(kind) << 1 | (is_storage ? 1 : 0)};
    if (const std::uint32_t* first = bindings_.find(key)) {
      made.alias_of = *first;
    } else {
      bindings_.assign(key, index);
    }
    return made;
  }

  std::span<const std::uint64_t> initializer(const variable& uniform) {
    const id value = c_.module.at(uniform.position).id_at(4);
    if (value == id::none || !uniform.content) return {};
    std::vector<std::uint64_t>& scalars = initializers_.emplace_back();
    flatten(value, *uniform.content, scalars);
    return scalars;
  }

  void flatten(id value, const layout& shape, std::vector<std::uint64_t>& scalars) const {
    const instruction constant = c_.module.definition(value);
    for (std::uint32_t i = 0; i < shape.count; ++i) {
      // A null composite has no operands, and a missing operand reads as zero.
      const id part = constant.id_at(3 + i);
      if (shape.kind != layout_kind::vector) {
        flatten(part, *shape.part(i).content, scalars);
      } else {
        const id scalar = shape.count == 1 ? value : part;
        scalars.push_back(
            c_.module.info(scalar).opcode == spv::OpConstantTrue ? 1 : c_.module.constant(scalar).value_or(0));
      }
    }
  }

  manifest::uniform describe(const layout& whole, std::string name, std::uint32_t offset) const {
    manifest::uniform made{.name = std::move(name), .offset = offset};
    const layout* shape = &whole;
    for (; shape->kind == layout_kind::array; shape = shape->element)
      made.arrays.push_back({shape->count, shape->stride});
    if (shape->kind == layout_kind::matrix) {
      made.columns = {shape->count, shape->stride};
      shape = shape->element;
    }
    made.type = shape->type;
    for (std::uint32_t i = 0; i < shape->members.size(); ++i) {
      const id struct_type{static_cast<std::uint32_t>(shape->host_type)};
      made.members.push_back(
          describe(*shape->members[i].content, c_.module.name(struct_type, i), shape->members[i].offset));
    }
    return made;
  }

  context& c_;
  shlower::detail::flat_map<2, std::uint32_t> bindings_;
  std::vector<std::vector<std::uint64_t>> initializers_;
};

}  // namespace shlower::spirv::detail
