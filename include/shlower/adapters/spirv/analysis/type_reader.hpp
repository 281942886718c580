// Describes a module's types in the library's terms.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/binary/module_index.hpp"
#include "shlower/data/layout_pool.hpp"

namespace shlower::spirv::detail {

constexpr qualifiers qualifier_of(std::uint32_t decoration) {
  switch (decoration) {
    case spv::DecorationNonWritable: return qualifiers::readonly;
    case spv::DecorationNonReadable: return qualifiers::writeonly;
    case spv::DecorationCoherent: return qualifiers::coherent;
    case spv::DecorationVolatile: return qualifiers::is_volatile;
    case spv::DecorationRestrict: return qualifiers::restricted;
    default: return qualifiers::none;
  }
}

inline type scalar_type(const module_index& module, id type_id) {
  const instruction declared = module.definition(type_id);
  const std::uint32_t width = declared[2];
  const bool known_width = width == 8 || width == 16 || width == 32 || width == 64;
  switch (declared.opcode()) {
    case spv::OpTypeBool: return boolean;
    case spv::OpTypeInt: return known_width ? (declared[3] != 0 ? i32 : u32).with_bits(width) : opaque;
    // A float with an encoding, such as bfloat16, travels as its bits.
    case spv::OpTypeFloat: return known_width ? (declared.size() > 3 ? u32 : f32).with_bits(width) : opaque;
    case spv::OpTypePointer: return width == spv::StorageClassPhysicalStorageBuffer ? address64 : opaque;
    default: return opaque;
  }
}

// `opaque` for anything but a scalar or a vector.
inline type value_type(const module_index& module, id type_id) {
  const instruction declared = module.definition(type_id);
  if (declared.opcode() != spv::OpTypeVector) return scalar_type(module, type_id);
  const type scalar = scalar_type(module, declared.id_at(2));
  return scalar == opaque || declared[3] < 2 || declared[3] > max_lanes ? opaque : scalar.with_lanes(declared[3]);
}

inline id host_type(const layout& shape) { return id{static_cast<std::uint32_t>(shape.host_type)}; }

// The type of one part of a composite type.
inline id part_type(const module_index& module, id composite, std::uint32_t index) {
  const instruction declared = module.definition(composite);
  return declared.id_at(declared.opcode() == spv::OpTypeStruct ? 2 + index : 2);
}

inline bool is_array_type(const module_index& module, id type_id) {
  return module.info(type_id).opcode == spv::OpTypeArray || module.info(type_id).opcode == spv::OpTypeRuntimeArray;
}

inline id without_arrays(const module_index& module, id type_id) {
  while (is_array_type(module, type_id)) type_id = part_type(module, type_id, 0);
  return type_id;
}

inline type first_scalar(const module_index& module, id type_id) {
  for (std::uint32_t depth = 0; value_type(module, type_id) == opaque && depth < layout_depth_limit; ++depth)
    type_id = part_type(module, type_id, 0);
  return value_type(module, type_id).scalar();
}

enum class offsets : std::uint8_t { decorated, by_std140, by_scalar };

class layout_reader {
 public:
  explicit layout_reader(module_index& module) : module_(module) {}

  // Null if the type holds something that has no place in memory, or lacks a decoration.
  const layout* read(id type_id, offsets source) { return read(type_id, inherited{source}); }

  // `content` as the only member of a block.
  const layout& at_offset(const layout& content, std::uint32_t offset) {
    return pool_.placed_structure(std::array{member_layout{&content, offset}});
  }

  const layout& strided(const layout& element, std::uint32_t stride) { return pool_.strided(element, stride); }

  // The layout of a block that a pass declared.
  const layout& rows(std::uint32_t size) {
    return pool_.array(pool_.vector(u32.with_lanes(4), packing::std140), size / row_bytes, packing::std140);
  }

 private:
  // What a struct member says about the matrices in it.
  struct inherited {
    offsets source;
    matrix_order order = matrix_order::column_major;
    std::optional<std::uint32_t> matrix_stride{};
  };

  static packing rule(inherited from) { return from.source == offsets::by_std140 ? packing::std140 : packing::scalar; }

  const layout* read(id type_id, inherited from) {
    const std::array<std::uint64_t, 2> key{std::uint64_t{word_of(type_id)} << 8 |
                                               static_cast<unsigned>(from.source) << 1 |
                                               static_cast<unsigned>(from.order),
                                           from.matrix_stride.value_or(0)};
    if (const auto* known = cache_.find(key)) return *known;

    // An array of matrices is built again for each stride that a member gives it.
    if (++built_ > module_.all_words().size() + 65536) {
      module_.fail(error_code::limit_exceeded, "the types have too many layouts", "use fewer matrix strides");
      return nullptr;
    }
    layout* made = build(type_id, from);
    if (made) made->host_type = word_of(type_id);
    cache_.assign(key, made);
    return made;
  }

  layout* build(id type_id, inherited from) {
    // Images and samplers in a loose uniform take no room.
    if (from.source == offsets::by_std140 && module_.is_handle(without_arrays(module_, type_id)))
      return &pool_.placed_structure({});
    const instruction declared = module_.definition(type_id);
    switch (declared.opcode()) {
      case spv::OpTypeStruct: return build_struct(declared, from.source);
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray: return build_array(declared, from);
      case spv::OpTypeMatrix: {
        const type column = value_type(module_, declared.id_at(2));
        const bool lacks_stride = from.source == offsets::decorated && !from.matrix_stride;
        if (column.lanes < 2 || declared[3] < 2 || declared[3] > max_lanes || lacks_stride) return nullptr;
        return &pool_.matrix(column, declared[3], from.order, rule(from), from.matrix_stride);
      }
      default: {
        const type vector = value_type(module_, type_id);
        return vector == opaque ? nullptr : &pool_.vector(vector, rule(from));
      }
    }
  }

  layout* build_array(instruction declared, inherited from) {
    const layout* element = read(declared.id_at(2), from);
    const bool decorated = from.source == offsets::decorated;
    const auto stride = decorated ? module_.decoration(declared.id_at(1), spv::DecorationArrayStride) : std::nullopt;
    const std::uint64_t length = module_.constant(declared.id_at(3)).value_or(0);
    if (!element || (decorated && !stride) || length > UINT32_MAX) return nullptr;
    if (declared.opcode() == spv::OpTypeArray && length == 0)
      return &pool_.host_sized_array(*element, rule(from), stride);
    return &pool_.array(*element, static_cast<std::uint32_t>(length), rule(from), stride);
  }

  layout* build_struct(instruction declared, offsets source) {
    // Members of the structs being built lie on two stacks, which spares an allocation for each.
    const std::size_t first = members_.size();
    const std::size_t count = declared.from(2).size();
    members_.resize(first + count, {.offset = source == offsets::decorated ? no_offset : 0});
    matrices_.resize(first + count, {source});
    module_.for_each_annotation(declared.id_at(1), [&](instruction note) {
      if (note.opcode() != spv::OpMemberDecorate || note[2] >= count || source != offsets::decorated) return;
      const std::size_t member = first + note[2];
      members_[member].flags |= qualifier_of(note[3]);
      if (note[3] == spv::DecorationOffset) members_[member].offset = note[4];
      if (note[3] == spv::DecorationRowMajor) matrices_[member].order = matrix_order::row_major;
      if (note[3] == spv::DecorationMatrixStride) matrices_[member].matrix_stride = note[4];
    });

    bool complete = true;
    for (std::uint32_t i = 0; i < count && complete; ++i) {
      const layout* content = read(declared.id_at(2 + i), matrices_[first + i]);
      members_[first + i].content = content;
      complete = content && members_[first + i].offset != no_offset;
    }
    const auto members = std::span(members_).subspan(first);
    layout* made = nullptr;
    if (complete)
      made =
          source == offsets::decorated ? &pool_.placed_structure(members) : &pool_.structure(members, rule({source}));
    members_.resize(first);
    matrices_.resize(first, {source});
    return made;
  }

  static constexpr std::uint32_t no_offset = UINT32_MAX;

  module_index& module_;
  std::size_t built_ = 0;
  layout_pool pool_;
  shlower::detail::flat_map<2, const layout*> cache_;
  std::vector<member_layout> members_;
  std::vector<inherited> matrices_;
};

}  // namespace shlower::spirv::detail
