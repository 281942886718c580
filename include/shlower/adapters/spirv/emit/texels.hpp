// Emits accesses to texel buffers, and derivatives.
#pragma once

#include "shlower/adapters/spirv/emit/memory.hpp"
#include "shlower/ops/image.hpp"
#include "shlower/ops/texel.hpp"

namespace shlower::spirv::detail {

inline id load_texel_buffer(context& c, buffer_pointer from) {
  const id loaded = c.code.value(spv::OpLoad, c.views.texel_type_behind(c.module.type_of(from.pointer)), from.pointer);
  if (from.non_uniform) c.added.decorate(loaded, spv::DecorationNonUniform);
  c.texel_buffers.assign({word_of(loaded)}, from);
  return loaded;
}

inline buffer_pointer pointer_behind(const context& c, id loaded) { return *c.texel_buffers.find({word_of(loaded)}); }

inline id emit(context& c, const read_texel_buffer<id>& op) {
  const resource<id>& image = op.source;
  const view buffer = c.views.texel_buffer(image.id);
  const features::texel_buffer& needs = c.views.features_of(c.variables[image.id]);
  if (image.index && c.module.info(*image.index).opcode != spv::OpConstant) c.added.need(needs.dynamic_index);
  if (image.non_uniform) c.added.need(needs.non_uniform_index);
  return load_texel_buffer(c, {pointer_into(c, buffer, image, buffer.content), image.non_uniform});
}

id texel_pointer(context& c, const auto& op) {
  const buffer_pointer buffer = pointer_behind(c, op.buffer);
  const id of = c.added.pointer(spv::StorageClassImage, c.added.type_id(op.type));
  const id pointer = c.code.value(spv::OpImageTexelPointer, of, buffer.pointer, op.element, c.added.word(0));
  if (buffer.non_uniform) c.added.decorate(pointer, spv::DecorationNonUniform);
  return pointer;
}

// Outside the Vulkan memory model, it is the variable that is volatile.
inline mask_operands texel_operands(context& c, memory_access access, direction way) {
  if (!c.views.uses_vulkan_model()) access.flags = access.flags & qualifiers::non_temporal;
  return {c, texel_mask, access, way, 0, access.host_bits};
}

inline id emit(context& c, const load_texel<id>& op) {
  const id of = c.added.type_id(op.type);
  if (op.access.order != ordering::none) return load_through(c, texel_pointer(c, op), of, op.access);
  const spv::Op opcode = c.views.is_fetched(c.module.type_of(op.buffer)) ? spv::OpImageFetch : spv::OpImageRead;
  const variable& image = c.variables[c.uses.path_at(c.code.current().path).variable];
  if (const instruction declared = c.module.definition(image.content_type);
      opcode == spv::OpImageRead && declared[7] == 0 && declared[8] == spv::ImageFormatUnknown)
    c.added.need(features::read_without_format);
  return c.code.value(opcode, of, op.buffer, op.element, texel_operands(c, op.access, direction::load));
}

inline void emit(context& c, const store_texel<id>& op) {
  if (op.access.order != ordering::none) return store_through(c, texel_pointer(c, op), op.data, op.access);
  c.code.statement(spv::OpImageWrite, op.buffer, op.element, op.data, texel_operands(c, op.access, direction::store));
}

inline id emit(context& c, const atomic_texel<id>& op) {
  return update_through(c, texel_pointer(c, op), op.update, op.type, op.access);
}

inline id emit(context& c, const derivative<id>& op) {
  return c.code.value(op.is_vertical ? spv::OpDPdy : spv::OpDPdx, c.added.type_id(op.type), op.operand);
}

}  // namespace shlower::spirv::detail
