// The rules of `lower_uniforms`.
#pragma once

#include "shlower/engine/ubo_rows.hpp"
#include "shlower/passes/buffers/copy.hpp"
#include "shlower/passes/lower_uniforms.hpp"

namespace shlower {

namespace detail {

// What the rules ask their stage.
inline constexpr std::uint64_t block_question = 0;  // its id
inline constexpr std::uint64_t place_question = 1;  // of a uniform: 0 if it has none, else its `offset_class`
inline constexpr std::uint64_t rows_question = 2;   // its offset, but for the place in a row
inline constexpr std::uint64_t base_question = 3;  // plus the bytes that a load reaches: the `offset_class` of its base

// What steers the rules: the bits that the number may have, above its place in a row.
constexpr std::uint32_t offset_class(std::uint32_t number, std::uint32_t unit, std::uint32_t places) {
  const auto shift = static_cast<unsigned>(std::countr_zero(unit));
  const unsigned width = number >> (24 - shift) == 0 ? 24 - shift : 32;
  return width * places + (number & (row_bytes / unit - 1));
}

inline constexpr refusal mixed_copy{error_code::unsupported_input, "a loose uniform is copied straight into a buffer",
                                    "load it, then store it"};

inline maybe_location locate_uniform(builder& b, const reference<value>& place) {
  const std::uint32_t known = b.ask(place_question, place.buffer.id);
  location at(place);
  if (known == 0) {
    b.refuse({error_code::missing_capability, "the host did not declare this uniform", "list it in for_each_resource",
              at.name()});
    return std::nullopt;
  }
  at.kind = resource_kind::ubo;
  at.buffer = {b.later(block_question)};
  at.offset.add_index(bounded(b.later(rows_question, place.buffer.id).in(b), row_bytes, known / row_bytes), 1);
  at.offset += known % row_bytes;
  return at.follow(b, place) ? std::optional(at) : std::nullopt;
}

// A counter's layout starts at its buffer's beginning.
inline maybe_location locate_counter(builder& b, const reference<value>& place) {
  location at(place);
  at.kind = resource_kind::ssbo;
  return at.follow(b, place) ? std::optional(at) : std::nullopt;
}

}  // namespace detail

SHLOWER_FUNCTION std::uint32_t lower_uniforms::stage::answer(std::uint64_t question, std::uint32_t about) {
  if (question == detail::block_question) return block_;
  if (question >= detail::base_question) {
    needed_ = true;
    content_.reach(std::uint64_t{about} * options_.unit_bytes + question - detail::base_question);
    return options_.unit_bytes == 4 ? detail::offset_class(about, 4, 4) : detail::offset_class(about, 16, 4);
  }
  const std::uint32_t* offset = content_.offset_of(about);
  if (!offset) return 0;
  return question == detail::rows_question ? *offset & ~(row_bytes - 1) : detail::offset_class(*offset, 1, row_bytes);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_uniform<value>& load) const {
  const std::uint32_t unit = options_.unit_bytes;
  const std::uint64_t reach = std::max<std::uint64_t>(std::uint64_t{load.range} * unit, load.type.bytes());
  const std::uint32_t known = b.ask(detail::base_question + reach, load.base);
  const std::uint32_t in_row = known % 4;

  load_ubo<value> moved{{b.later(detail::block_question)}, {}, load.type, {}, {qualifiers::reorderable}};
  moved.offset.add_index(bounded(load.base.in(b)-in_row, row_bytes / unit, known / 4), unit);
  moved.offset += std::uint64_t{in_row} * unit;
  moved.range_start = moved.offset.constant_part();
  if (load.offset) moved.offset.add_index(*load.offset, unit, true);
  moved.align = moved.offset.align();
  if (moved.offset.is_constant()) {
    moved.range_start = moved.offset.constant_part();
    moved.range_size = load.type.bytes();
  } else if (load.range != 0) {
    moved.range_size = static_cast<std::uint32_t>(reach);
  }
  return options_.loads_rows ? detail::row_reader(detail::without_overflow(b, moved)).read(b) : b.emit(moved);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_reference<value>& load) {
  const detail::maybe_location at = load.place.kind == resource_kind::counter ? detail::locate_counter(b, load.place)
                                                                              : detail::locate_uniform(b, load.place);
  return at ? detail::load_whole(b, *at) : b.constant(u32, 0);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const atomic_reference<value>& atomic) {
  const detail::maybe_location at = detail::locate_counter(b, atomic.place);
  return at ? b.emit(atomic_ssbo<value>{at->buffer, at->offset, atomic.update, atomic.type, at->access})
            : b.constant(u32, 0);
}

// The host splits the variable; this gives it the flat index.
SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const member_handle<value>& member) {
  return b.emit(member);
}

SHLOWER_FUNCTION void lower_uniforms::stage::rewrite(builder& b, const copy_reference<value>& copy) {
  if (copy.to.place) return void(b.refuse(detail::mixed_copy));
  if (const auto from = detail::locate_uniform(b, *copy.from.place)) detail::copier(b, copy).run(std::nullopt, from);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_part<value>& load) {
  return b.refuse(detail::mixed_copy, load.type);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_ubo<value>& load) {
  return b.emit(renumbered(load));
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_ubo_row<value>& load) {
  return b.emit(renumbered(load));
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const ubo_size<value>& query) {
  return b.emit(renumbered(query));
}

}  // namespace shlower
