// Splits an op of the host's into the key of its shape and its operands.
//
// Every op goes through this once, so it only writes words. For a shape that is new, the same code runs
// again with `Models`, and then also builds the op that the rules see, with slots for its operands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shlower/engine/attributes.hpp"
#include "shlower/engine/path_splitter.hpp"

namespace shlower::detail {

// With `Flattens`, the constant steps of a path are merged. That is not done if the host may get the op back.
template <class Host, bool Models, bool Flattens>
class splitter {
  using operands = operand_splitter<Host, Models>;

 public:
  using target = typename operands::target;

  // A word of attributes comes before the words that it explains, so no two shapes have one key.
  SHLOWER_INLINE splitter(Host& host, split_state& state) : out_{host, state}, word_(reserve_word(state)) {}
  splitter(const splitter&) = delete;
  splitter& operator=(const splitter&) = delete;
  SHLOWER_INLINE ~splitter() { out_.state.key[word_] = bits_; }

  SHLOWER_INLINE void begin(std::size_t op_number) { put(static_cast<std::uint32_t>(op_number), 6); }
  static_assert(vocabulary::size <= 64);

  SHLOWER_INLINE void plain(const auto& given) {
    for_each_attribute(given, [&](std::uint32_t bits, unsigned count) SHLOWER_INLINE {
      // Most numbers are small, and a short key is quick to find. All ones say that the number has a word of its own.
      const unsigned kept = count == 8 ? 4 : (count == 16 || count == 32 ? 8 : count);
      const auto escape = static_cast<std::uint32_t>(low_bits(kept));
      const bool is_large = kept != count && bits >= escape;
      make_room(kept);
      if (is_large) [[unlikely]] {
        out_.state.key.put(bits);
        bits = escape;
      }
      put(bits, kept);
    });
  }

  // What is only sometimes there has words of its own, so that the compiler knows where all else goes.
  SHLOWER_INLINE auto apart(auto&& convert) {
    splitter inner(out_.host, out_.state);
    return convert(inner);
  }

  template <class V>
  SHLOWER_INLINE target take(const field::operand_ref<V>& given) {
    const auto seen = out_.look(given.given, given.of, given.steers);
    put(operands::form_of(seen), 2);
    return out_.add(seen, given.of);
  }

  template <class V>
  SHLOWER_INLINE std::optional<target> take_optional(const V* given, type of, bool steers) {
    const auto seen = given ? std::optional(out_.look(*given, of, steers)) : std::nullopt;
    put(seen ? operands::form_of(*seen) : 0, 2);
    return seen ? std::optional(out_.add(*seen, of)) : std::nullopt;
  }

  template <class V>
  SHLOWER_INLINE offset_t<target> take(const field::offset_ref<V>& offset) {
    const auto seen = out_.look(offset.given, u32, true);
    const std::uint32_t code = seen.value ? 0 : out_.state.code_of(seen.bits);
    put(code << 2 | operands::form_of(seen), 2 + split_state::code_bits);
    const target bytes = seen.value ? out_.add(seen, u32) : out_.add_constant(seen.bits, code, u32);
    if constexpr (Models) {
      if (seen.value) {
        const byte_offset::term whole{builder::share(bytes), 1, false};
        return byte_offset(std::span(&out_.state.memory->keep(whole), 1));
      }
      byte_offset made;
      made.add(bytes, 1);
      return made + split_state::residue_in(code);
    } else {
      return {};
    }
  }

  SHLOWER_INLINE immediate_t<target> take(const field::immediate_ref<std::uint32_t>& number) {
    const target hole = out_.add_number(number.given);
    if constexpr (Models) return immediate(hole);
    return {};
  }

  // A layout that is not copied can be used only as long as its shader.
  const layout* take(const field::layout_ref<const layout*>& node) {
    out_.state.key.put(word_for(node.given));
    out_.state.key.put(out_.state.serial);
    return node.given;
  }

  // An array of arrays of resources is one flat array.
  template <class V>
  SHLOWER_INLINE resource<target> take(const resource<V>& given) {
    resource<target> made = given.convert(*this);
    if (given.outer.empty()) return made;
    const target flat = out_.add_derived(u32);
    if constexpr (Models) {
      if (made.index) made.index = out_.flat_index(flat, made.outer, *made.index);
      made.outer = {};
    }
    return made;
  }

  template <class V>
  SHLOWER_INLINE reference<target> take(const reference<V>& place) requires Flattens {
    const auto& [kind, buffer, root, path, access, align] = place;
    plain(kind);
    plain(access);
    plain(align);
    reference<target> made{kind, take(buffer), root, {}, access, align};
    if (!path_splitter<Host, Models>::flatten(out_, place, Models ? &made : nullptr))
      made.path = split_raw(out_, root, path);
    return made;
  }

  template <template <class> class Item, class V>
  SHLOWER_INLINE std::span<const Item<target>> take(std::span<const Item<V>> items) {
    plain(items.empty());
    return items.empty() ? std::span<const Item<target>>() : split_list(out_, items);
  }

  std::span<const std::uint64_t> take(std::span<const std::uint64_t> words) {
    out_.reserve(words.size());
    out_.state.key.put(words.size());
    for (const std::uint64_t each : words) out_.state.key.put(each);
    return Models ? out_.state.memory->copy(words) : words;
  }

  SHLOWER_INLINE const known_image* take(const known_image* known) {
    plain(known != nullptr);
    return known ? split_known<image_field, image_field_count>(out_.state, *known) : nullptr;
  }
  SHLOWER_INLINE const known_sampler* take(const known_sampler* known) {
    plain(known != nullptr);
    if (known) out_.state.key.put(word_for(known->state.problem()));
    return known ? split_known<sampler_field, sampler_field_count>(out_.state, *known) : nullptr;
  }

 private:
  SHLOWER_INLINE static std::size_t reserve_word(split_state& state) {
    return static_cast<std::size_t>(state.key.append(1) - &state.key[0]);
  }

  SHLOWER_INLINE void make_room(unsigned count) {
    if (used_ + count <= 64) return;
    out_.state.key[word_] = bits_;
    word_ = reserve_word(out_.state);
    bits_ = used_ = 0;
  }

  SHLOWER_INLINE void put(std::uint32_t bits, unsigned count) {
    make_room(count);
    bits_ |= std::uint64_t{bits} << used_;
    used_ += count;
  }

  template <template <class> class Item, class V>
  SHLOWER_NOINLINE static std::span<const Item<target>> split_list(operands out, std::span<const Item<V>> items) {
    out.reserve(items.size());
    out.state.key.put(items.size());
    std::vector<Item<target>> made;
    for (const Item<V>& each : items) {
      splitter inner(out.host, out.state);
      const Item<target> converted = each.convert(inner);
      if constexpr (Models) made.push_back(converted);
    }
    if constexpr (Models) return out.state.memory->copy(made);
    return {};
  }

  template <class V>
  SHLOWER_NOINLINE static std::span<const path_step<target>> split_raw(operands out, const layout* root,
                                                                       std::span<const path_step<V>> path) {
    out.state.key.put(0);  // no flat path starts with this
    splitter inner(out.host, out.state);
    inner.take(field::node(root));
    return inner.take(path);
  }

  template <class Field, std::size_t Count, class Known>
  SHLOWER_NOINLINE static const Known* split_known(split_state& state, Known known) {
    for (unsigned index = 0; index < Count; ++index) {
      const std::optional<std::uint32_t> bits = known_bits(known, Field{} + index);
      state.key.put(bits ? std::uint64_t{*bits} + 1 : 0);
    }
    if constexpr (!Models) return nullptr;
    if constexpr (requires { known.format; })
      known.format = known.format ? &state.memory->keep(*known.format) : nullptr;
    return &state.memory->keep(known);
  }

  operands out_;
  std::size_t word_;
  std::uint64_t bits_ = 0;
  unsigned used_ = 0;
};

}  // namespace shlower::detail
