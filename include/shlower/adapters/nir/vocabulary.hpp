// NIR's enumerations and types, to and from the library's.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "shlower/adapters/nir/shader.hpp"
#include "shlower/data/layout_pool.hpp"
#include "shlower/ops/image.hpp"

namespace shlower::nir::detail {

inline constexpr auto access_bits =
    std::to_array<std::pair<unsigned, qualifiers>>({{ACCESS_NON_WRITEABLE, qualifiers::readonly},
                                                    {ACCESS_NON_READABLE, qualifiers::writeonly},
                                                    {ACCESS_COHERENT, qualifiers::coherent},
                                                    {ACCESS_VOLATILE, qualifiers::is_volatile},
                                                    {ACCESS_RESTRICT, qualifiers::restricted},
                                                    {ACCESS_CAN_REORDER, qualifiers::reorderable},
                                                    {ACCESS_NON_TEMPORAL, qualifiers::non_temporal}});

// All of NIR's bits travel as the host's, so a pass can only add to them.
inline memory_access access_of(unsigned bits) {
  memory_access access{.host_bits = bits};
  if (bits == 0) return access;
  for (const auto& [bit, flag] : access_bits) access.flags |= (bits & bit) != 0 ? flag : qualifiers::none;
  return access;
}

inline gl_access_qualifier access_in(const memory_access& access, unsigned more = 0) {
  unsigned bits = access.host_bits | more;
  if (access.flags == qualifiers::none) return static_cast<gl_access_qualifier>(bits);
  for (const auto& [bit, flag] : access_bits) bits |= has(access.flags, flag) ? bit : 0;
  return static_cast<gl_access_qualifier>(bits);
}

inline constexpr auto atomic_ops =
    std::to_array<std::pair<nir_atomic_op, atomic_op>>({{nir_atomic_op_iadd, atomic_op::add},
                                                        {nir_atomic_op_imin, atomic_op::smin},
                                                        {nir_atomic_op_umin, atomic_op::umin},
                                                        {nir_atomic_op_imax, atomic_op::smax},
                                                        {nir_atomic_op_umax, atomic_op::umax},
                                                        {nir_atomic_op_iand, atomic_op::bit_and},
                                                        {nir_atomic_op_ior, atomic_op::bit_or},
                                                        {nir_atomic_op_ixor, atomic_op::bit_xor},
                                                        {nir_atomic_op_xchg, atomic_op::exchange},
                                                        {nir_atomic_op_cmpxchg, atomic_op::compare_exchange},
                                                        {nir_atomic_op_fcmpxchg, atomic_op::compare_exchange},
                                                        {nir_atomic_op_fadd, atomic_op::fadd},
                                                        {nir_atomic_op_fmin, atomic_op::fmin},
                                                        {nir_atomic_op_fmax, atomic_op::fmax},
                                                        {nir_atomic_op_inc_wrap, atomic_op::increment_wrap},
                                                        {nir_atomic_op_dec_wrap, atomic_op::decrement_wrap}});

inline atomic_op atomic_of(nir_atomic_op op) {
  return std::ranges::find(atomic_ops, op, [](const auto& each) { return each.first; })->second;
}

inline nir_atomic_op atomic_in(atomic_op op, type of) {
  if (op == atomic_op::compare_exchange && of.is_float()) return nir_atomic_op_fcmpxchg;
  return std::ranges::find(atomic_ops, op, [](const auto& each) { return each.second; })->first;
}

// NIR knows only widths, so a type is a float only where an instruction says so.
inline type type_of(const nir_def& def, nir_alu_type hint = nir_type_uint) {
  const type scalar = nir_alu_type_get_base_type(hint) == nir_type_float ? f32 : u32;
  return (def.bit_size == 1 ? boolean : scalar.with_bits(def.bit_size)).with_lanes(def.num_components);
}

// Nothing for buffer images and input attachments, which stay as they are.
inline std::optional<image_shape> shape_of(glsl_sampler_dim dimension, bool is_array) {
  switch (dimension) {
    case GLSL_SAMPLER_DIM_1D: return image_shape{image_dimension::d1, is_array};
    case GLSL_SAMPLER_DIM_2D:
    case GLSL_SAMPLER_DIM_EXTERNAL: return image_shape{image_dimension::d2, is_array};
    case GLSL_SAMPLER_DIM_3D: return image_shape{image_dimension::d3, is_array};
    case GLSL_SAMPLER_DIM_RECT: return image_shape{image_dimension::rectangle, is_array};
    case GLSL_SAMPLER_DIM_CUBE: return image_shape{image_dimension::cube, is_array};
    case GLSL_SAMPLER_DIM_MS: return image_shape{image_dimension::d2, is_array, true};
    default: return std::nullopt;
  }
}

// Reads the offsets and strides that the types have been given.
class layout_reader {
 public:
  // Null if one is missing.
  SHLOWER_INLINE const layout* of(const glsl_type* from) {
    if (from != last_.first) last_ = {from, find(from)};
    return last_.second;
  }

  // An array of unknown length, for a cast to step through.
  const layout* array(const layout& element, std::uint32_t stride) { return &pool_.strided(element, stride); }

 private:
  const layout* find(const glsl_type* from) {
    const std::array<std::uint64_t, 1> key{reinterpret_cast<std::uintptr_t>(from)};
    if (const auto* known = cache_.find(key)) return *known;
    const layout* made = build(from);
    cache_.assign(key, made);
    return made;
  }

  static type vector_type(const glsl_type* from) {
    return (glsl_type_is_boolean(from) ? boolean : u32.with_bits(glsl_get_bit_size(from)))
        .with_lanes(glsl_get_vector_elements(from));
  }

  const layout* build(const glsl_type* from) {
    if (glsl_type_is_struct_or_ifc(from)) return build_struct(from);
    const unsigned stride = glsl_get_explicit_stride(from);
    if (glsl_type_is_vector_or_scalar(from)) {
      layout& vector = pool_.vector(vector_type(from), packing::scalar);
      if (stride != 0) vector.stride = stride;  // a row-major column
      return &vector;
    }
    if (stride == 0) return nullptr;
    if (glsl_type_is_matrix(from)) {
      const matrix_order order =
          glsl_matrix_type_is_row_major(from) ? matrix_order::row_major : matrix_order::column_major;
      return &pool_.matrix(vector_type(from), glsl_get_matrix_columns(from), order, packing::scalar, stride);
    }
    const layout* element = of(glsl_get_array_element(from));
    return element ? &pool_.array(*element, glsl_get_length(from), packing::scalar, stride) : nullptr;
  }

  const layout* build_struct(const glsl_type* from) {
    std::vector<member_layout> members(glsl_get_length(from));
    for (unsigned i = 0; i < members.size(); ++i) {
      const glsl_struct_field& field = *glsl_get_struct_field_data(from, i);
      members[i] = {of(field.type), static_cast<std::uint32_t>(field.offset)};
      if (!members[i].content || field.offset < 0) return nullptr;
      if (field.memory_read_only) members[i].flags |= qualifiers::readonly;
      if (field.memory_write_only) members[i].flags |= qualifiers::writeonly;
      if (field.memory_coherent) members[i].flags |= qualifiers::coherent;
      if (field.memory_volatile) members[i].flags |= qualifiers::is_volatile;
      if (field.memory_restrict) members[i].flags |= qualifiers::restricted;
    }
    return &pool_.placed_structure(members);
  }

  layout_pool pool_;
  std::pair<const glsl_type*, const layout*> last_{};
  shlower::detail::flat_map<1, const layout*> cache_;
};

}  // namespace shlower::nir::detail
