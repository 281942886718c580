// The rules of `legalize`.
#pragma once

#include "shlower/engine/legalize.hpp"
#include "shlower/engine/ubo_rows.hpp"

namespace shlower::detail {

inline access_fitter fitter_for(builder& b, resource_kind kind) {
  if (kind == resource_kind::push_constant) return {b, b.facts().limits_in(memory_space::push_constant)};
  return {b, b.facts().limits_in(kind == resource_kind::workgroup ? memory_space::workgroup : memory_space::ssbo)};
}

inline access_fitter global_fitter(builder& b) { return {b, b.facts().limits_in(memory_space::global)}; }

inline value descriptor_word(builder& b, const read_descriptor<value>& whole, std::uint32_t word) {
  if (word < whole.type.lanes) return lane(b.emit(whole), word);
  return b.refuse(
      {error_code::invalid_option, "the preset's descriptors are longer than the host's", "use cdna_images"});
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const load_ubo<value>& load) const {
  const access_limits& limits = b.facts().limits_in(memory_space::ubo);
  const load_ubo<value> fitting = without_overflow(b, load);
  return reads_rows ? row_reader(fitting, limits.whole_rows).read(b) : access_fitter(b, limits).load(fitting);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const load_ssbo<value>& op) {
  return fitter_for(b, op.kind).load(without_overflow(b, op));
}

SHLOWER_FUNCTION void legalize::rewrite(builder& b, const store_ssbo<value>& op) {
  fitter_for(b, op.kind).store(without_overflow(b, op));
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const atomic_ssbo<value>& op) {
  return fitter_for(b, op.kind).atomic(without_overflow(b, op));
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const load_global<value>& op) { return global_fitter(b).load(op); }

SHLOWER_FUNCTION void legalize::rewrite(builder& b, const store_global<value>& op) { global_fitter(b).store(op); }

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const atomic_global<value>& op) {
  return global_fitter(b).atomic(op);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const read_image_word<value>& read) {
  return descriptor_word(b, {read.source, resource_kind::image, u32.with_lanes(whole_image_words)}, read.word);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const read_sampler_word<value>& read) {
  return descriptor_word(b, {read.source, resource_kind::sampler, u32.with_lanes(whole_sampler_words)}, read.word);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const read_texel_buffer<value>& read) {
  const value descriptor =
      b.emit(read_descriptor<value>{read.source, resource_kind::image, u32.with_lanes(whole_image_words)});
  return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
}

}  // namespace shlower::detail
