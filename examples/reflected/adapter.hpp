// All four passes. The IR has no vectors, so the adapter's value holds up to four of its scalars.
#pragma once

#include <shlower/reflect.hpp>

#include "ir.hpp"

template <>
struct shlower::ir_traits<flat::Shader>
    : reflect::vector_host<flat::Instruction, flat::Id, flat::Constant, flat::Alu, flat::Variable, flat::Member,
                           flat::Element, flat::TexelLoad> {
  using value = reflect::scalars<flat::Id>;
  static constexpr capability_set capabilities{capability::scopes, capability::numbered_ubos,
                                               capability::instruction_text};

  explicit ir_traits(flat::Shader& shader) : vector_host(shader.code.instructions), shader_(shader) {}

  void decode(instruction at, auto&& found) {
    if (const auto* i = get<flat::Load>(at)) found(load_reference<value>{place(i->pointer)});
    if (const auto* i = get<flat::Store>(at)) found(store_reference<value>{place(i->pointer), i->value});
    if (const auto* i = get<flat::Atomic>(at))
      found(atomic_reference<value>{place(i->pointer), {i->op, i->value, i->expected}, u32});
    if (const auto* i = get<flat::Length>(at)) found(array_length<value>{place(i->pointer)});
    if (const auto* i = get<flat::Uniform>(at)) found(load_uniform<value>{i->word, i->offset, u32});
    if (const auto* i = get<flat::UboLoad>(at)) found(load_ubo<value>{{i->buffer}, i->offset, i->of});
    if (const auto* i = get<flat::ImageLoad>(at)) found(load_image<value>{texel(*i, u32), vec4});
    if (const auto* i = get<flat::ImageSample>(at)) found(sample_image<value>{texel(*i, f32), {i->image}, vec4});
    if (const auto* i = get<flat::ImageStore>(at)) {
      found(store_image<value>{texel(*i, u32), {i->texel[0], i->texel[1], i->texel[2], i->texel[3]}, vec4});
    }
  }

  std::optional<std::uint64_t> as_constant(flat::Id v) const {
    const auto* constant = get<flat::Constant>(v);
    return constant ? std::optional(constant->bits) : std::nullopt;
  }

  // With no branches, all of the code is one scope.
  static scope scope_of(instruction /*at*/) { return {}; }

  std::optional<declared_block> find_default_block() const {
    return shader_.has_default_block ? std::optional(declared_block{}) : std::nullopt;
  }
  std::uint32_t declare(const default_block& /*block*/) {
    shader_.has_default_block = true;
    return 0;
  }
  void shift_ubos() { shifts_ubos_ = true; }

  value constant(type /*of*/, std::uint64_t bits) { return add(flat::Constant{bits}); }
  value emit(const alu<value>& op) {
    return add(flat::Alu{op.op, op.type, op.source, {op.operands.begin(), op.operands.end()}});
  }
  static value emit(const compose_vector<value>& op) { return value(op); }
  static value emit(const extract_lane<value>& op) { return op.vector.lanes[op.lane]; }

  value emit(const load_ubo<value>& op) { return add(flat::UboLoad{op.buffer.id, op.offset, op.type}); }
  value emit(const load_global<value>& op) { return add(flat::GlobalLoad{op.address, op.type}); }
  void emit(const store_global<value>& op) { add(flat::GlobalStore{op.address, op.data, op.type}); }
  value emit(const atomic_global<value>& op) {
    return add(flat::GlobalAtomic{op.update.op, op.address, *op.update.data, op.update.expected});
  }
  value emit(const load_texel<value>& op) {
    const auto channel = [&](std::uint32_t index) { return add(flat::TexelLoad{op.buffer, op.element, index}); };
    return {channel(0), channel(1), channel(2), channel(3)};
  }
  void emit(const store_texel<value>& op) { add(flat::TexelStore{op.buffer, op.element, op.data.lanes}); }

  value emit(const read_ssbo_address<value>& op) { return add(flat::BufferAddress{op.source.id}); }
  value emit(const read_ssbo_size<value>& op) { return add(flat::BufferSize{op.source.id}); }
  value emit(const read_page_address<value>& op) { return add(flat::PageAddress{op.which}); }
  value emit(const read_image_word<value>& op) { return add(flat::ImageWord{op.source.id, op.word}); }
  value emit(const read_sampler_word<value>& op) { return add(flat::SamplerWord{op.source.id, op.word}); }
  value emit(const read_texel_buffer<value>& op) { return constant(u32, op.source.id); }

  // An image op gives all four channels. The instruction wants one, and `finish` erases the rest.
  void replace(instruction at, value with) {
    const auto* load = get<flat::ImageLoad>(at);
    const auto* sample = get<flat::ImageSample>(at);
    vector_host::replace(at, with.lanes[(load ? load->channel : 0) + (sample ? sample->channel : 0)]);
  }

  void finish() {
    vector_host::finish();
    for (flat::Instruction& each : shader_.code.instructions) {
      auto* variable = std::get_if<flat::Variable>(&each);
      if (shifts_ubos_ && variable && variable->kind == resource_kind::ubo) ++variable->slot;
    }
  }

 private:
  static constexpr type vec4 = f32.with_lanes(4);

  static image_place<value> texel(const auto& i, type coordinate) {
    return {{i.image}, i.shape, {i.x, i.y, i.z}, coordinate.with_lanes(3)};
  }

  reference<value> place(flat::Id pointer) {
    path_.clear();
    while (!get<flat::Variable>(pointer)) {
      const auto* member = get<flat::Member>(pointer);
      const auto* element = get<flat::Element>(pointer);
      path_.insert(path_.begin(), member ? path_step<value>{member->index} : path_step<value>{0, element->index});
      pointer = member ? member->base : element->base;
    }
    const flat::Variable& root = *get<flat::Variable>(pointer);
    return {root.kind, {root.slot}, root.layout, path_};
  }

  flat::Shader& shader_;
  std::vector<path_step<value>> path_;
  bool shifts_ubos_ = false;
};
static_assert(shlower::check_traits<flat::Shader>());
