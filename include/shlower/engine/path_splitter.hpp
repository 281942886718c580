// Keys a path by where it leads, not by how it gets there. Its constant steps become one hole, so all
// members of one type share a tape, in any block of any shader. The rules see an equal path of casts.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shlower/data/packing.hpp"
#include "shlower/engine/split_operands.hpp"

namespace shlower::detail {

// The nodes of an aggregate, each once. Which parts share a node is part of the shape, since the host may
// have two types where the content is the same.
class layout_nodes {
 public:
  static constexpr std::size_t node_limit = 32;
  static constexpr std::size_t member_limit = 96;

  // Returns false if there are too many to be worth keying.
  bool collect(const layout& root) {
    nodes_[0] = &root;
    std::size_t members = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      members += nodes_[i]->members.size();
      if (members > member_limit || (nodes_[i]->element && !add(nodes_[i]->element))) return false;
      for (const member_layout& each : nodes_[i]->members) {
        if (!add(each.content)) return false;
      }
    }
    return true;
  }

  // All but `host_type` goes to the key, and each node to the operands.
  void split(split_state& state, std::size_t value_words) const {
    state.reserve(node_limit, value_words);
    for (const layout* node : std::span(nodes_).first(count_)) {
      const auto& [kind, of, count, stride, element, members, alignment, depth, size, vectors, loop_vectors, host_type,
                   host_length] = *node;
      state.key.put(std::uint64_t{count} << 32 | type_word(of) << 8 | static_cast<unsigned>(kind) << 1 |
                    (host_length ? 1U : 0U));
      state.key.put(std::uint64_t{stride} << 32 | alignment);
      state.key.put(std::uint64_t{depth} << 32 | members.size() << 8 | index_of(element));
      for (const std::uint64_t each : {size, vectors, loop_vectors}) state.key.put(each);
      for (const auto& [content, offset, flags] : members)
        state.key.put(std::uint64_t{offset} << 32 | static_cast<unsigned>(flags) << 8 | index_of(content));
      state.operands.put(word_for(node));
    }
  }

  // Follows `split`.
  const layout* copy(split_state& state) const {
    pod_list<layout, node_limit> all;
    for (const layout* node : std::span(nodes_).first(count_)) all.push(*node);
    const std::span<layout> copies = state.memory->copy(all.all());
    auto original = static_cast<std::uint32_t>(state.operands.size() - state.first_operand - count_);
    for (layout& node : copies) {
      const std::span<member_layout> members = state.memory->copy(node.members);
      for (member_layout& each : members) each.content = &copies[index_of(each.content)];
      node.members = members;
      if (node.element) node.element = &copies[index_of(node.element)];
      node.host_type = 0;
      state.layouts.push({&node, original++});
    }
    return copies.data();
  }

 private:
  std::size_t index_of(const layout* node) const {
    std::size_t index = 0;
    while (index < count_ && nodes_[index] != node) ++index;
    return index;
  }
  bool add(const layout* node) {
    if (index_of(node) < count_) return true;
    if (count_ == node_limit) return false;
    nodes_[count_++] = node;
    return true;
  }

  std::array<const layout*, node_limit> nodes_;
  std::size_t count_ = 1;
};

template <class Host, bool Models>
class path_splitter {
  using operands = operand_splitter<Host, Models>;
  using target = typename operands::target;

 public:
  // Returns false, having written nothing, for a path that does not fit its layout or has an extreme constant.
  template <class V>
  SHLOWER_NOINLINE static bool flatten(operands out, const reference<V>& place, reference<target>* made) {
    return path_splitter(out).split(place, made);
  }

 private:
  explicit path_splitter(operands out) : out_(out) {}

  template <class V>
  SHLOWER_INLINE bool split(const reference<V>& place, [[maybe_unused]] reference<target>* made) {
    split_state& state = out_.state;
    if (!state.makes_holes) return false;
    if (place.path.size() > split_state::short_list) out_.reserve(place.path.size());
    const std::array<std::size_t, 4> before{state.key.size(), state.operands.size(), Models ? state.derived.size() : 0,
                                            Models ? state.sums.size() : 0};
    if (!follow(place)) {
      state.key.truncate(before[0]);
      state.operands.truncate(before[1]);
      if constexpr (Models) {
        state.derived.truncate(before[2]);
        state.sums.truncate(before[3]);
      }
      return false;
    }
    add_constant();
    const layout* leaf = add_leaf();
    if constexpr (Models) {
      steps_.push({.cast = strided(0, leaf)});
      made->root = leaf;
      made->path = state.memory->copy(steps_.all());
      made->access.flags |= flags_;
    }
    return true;
  }

  // The low bits of a word say what it is.
  static constexpr std::uint64_t constant_word = 1;
  static constexpr std::uint64_t index_word = 2;
  static constexpr std::uint64_t vector_word = 3;
  static constexpr std::uint64_t aggregate_word = 4;
  static constexpr std::uint64_t large_aggregate_word = 5;

  template <class V>
  SHLOWER_INLINE bool follow(const reference<V>& place) {
    // A UBO load says what its dynamic indices can reach, which starts where the first of them is.
    bool wants_range = place.kind == resource_kind::ubo || place.kind == resource_kind::uniform;
    node_ = place.root;
    for (const path_step<V>& step : place.path) {
      if (step.cast) {
        node_ = step.cast;
      } else if (is_lane_) {
        return false;
      }
      is_lane_ = node_->kind == layout_kind::vector;
      if (node_->kind == layout_kind::structure) {
        if (step.index || step.constant >= node_->count) return false;
        const member_layout& member = node_->members[step.constant];
        constant_ += member.offset;
        flags_ |= member.flags;
        node_ = member.content;
        continue;
      }
      std::uint64_t count = sign_extended(step.constant, 32);
      if (step.index) {
        const auto index = out_.look(*step.index, i32.with_bits(step.index_bits), true);
        if (index.value) add_index(step, index, std::exchange(wants_range, false), place.kind == resource_kind::ssbo);
        count = index.value ? 0 : count + sign_extended(index.bits, step.index_bits);
      }
      if (!add_elements(count, step.is_signed())) return false;
      if (!is_lane_) node_ = node_->element;
    }
    return true;
  }

  SHLOWER_INLINE bool add_elements(std::uint64_t count, bool is_signed) {
    constant_ += count * node_->stride;
    if (count <= UINT8_MAX) return true;
    const std::uint64_t size = is_signed ? std::min(count, 0 - count) : count;
    return size < 1U << 31 && size * node_->stride < std::uint64_t{1} << 40;
  }

  SHLOWER_INLINE void add_constant(std::uint32_t reach = 0) {
    const std::uint32_t code = out_.state.code_of(constant_);
    out_.state.key.put(std::uint64_t{reach} << 32 | static_cast<std::uint32_t>(flags_) << 16 | code << 3 |
                       constant_word);
    const target bytes = out_.add_constant(constant_, code, u64);
    if constexpr (Models) {
      if (bytes.literal() != 0U) steps_.push({0, bytes, bytes.type().bits, strided(1)});
      if (const std::uint32_t residue = split_state::residue_in(code))
        steps_.push({.constant = residue, .cast = strided(1)});
    }
    constant_ = 0;
  }

  template <class V>
  SHLOWER_INLINE void add_index(const path_step<V>& step, const operand<value_t<Host>>& index, bool has_range,
                                bool may_split) {
    split_state& state = out_.state;
    const std::uint32_t reach = has_range ? node_->reach() : UINT32_MAX;
    if (has_range) add_constant(reach);
    std::optional<sum<value_t<Host>>> parts;
    if constexpr (offers<Host>(capability::sums)) {
      if (may_split && step.index_bits == 32 && !index.lane) parts = out_.host.as_sum(*index.value);
    }
    state.key.put(std::uint64_t{node_->stride} << 32 | unsigned{step.index_bits} << 16 | (parts ? 1U << 8 : 0) |
                  (step.constant != 0 ? 1U << 7 : 0) | (has_range ? 1U << 6 : 0) | (step.is_signed() ? 1U << 5 : 0) |
                  operands::form_of(index) << 3 | index_word);
    if (step.constant != 0) state.key.put(step.constant);
    const target whole = out_.add(index, i32.with_bits(step.index_bits));
    if (parts) {
      const target rest = out_.add_value(parts->value, u32);
      const target added = out_.add_number(parts->constant);
      if constexpr (Models) state.sums.push({whole.parts().payload, {rest, added}});
    }
    if constexpr (Models)
      steps_.push({step.constant, whole, step.index_bits, strided(node_->stride, nullptr, reach), !step.is_signed()});
  }

  SHLOWER_INLINE const layout* add_leaf() {
    if (node_->kind != layout_kind::vector) return add_aggregate(out_.state, *node_);
    const type of = is_lane_ ? node_->type.scalar() : node_->type;
    const std::uint32_t stride = of.lanes == 1 ? of.scalar_bytes() : node_->stride;
    out_.state.key.put(std::uint64_t{stride} << 32 | type_word(of) << 3 | vector_word);
    if constexpr (!Models) return nullptr;
    layout& copy = out_.state.memory->keep(vector_layout(of, packing::scalar));
    copy.stride = stride;
    return &copy;
  }

  SHLOWER_NOINLINE static const layout* add_aggregate(split_state& state, const layout& whole) {
    layout_nodes nodes;
    if (nodes.collect(whole)) {
      state.key.put(aggregate_word);
      nodes.split(state, words_in<value_t<Host>>);
      return Models ? nodes.copy(state) : nullptr;
    }
    for (const std::uint64_t each : {large_aggregate_word, word_for(&whole), state.serial}) state.key.put(each);
    return &whole;
  }

  // An array to cast to. Every step is followed by another cast, so only the last needs a real element.
  const layout* strided(std::uint32_t stride, const layout* element = nullptr, std::uint32_t reach = UINT32_MAX) const {
    layout& made = out_.state.memory->keep(
        layout{.kind = layout_kind::array, .stride = stride, .element = element, .size = reach});
    if (!element) made.element = &made;
    return &made;
  }

  operands out_;
  const layout* node_ = nullptr;
  std::uint64_t constant_ = 0;
  qualifiers flags_ = qualifiers::none;
  bool is_lane_ = false;
  [[no_unique_address]] std::conditional_t<Models, pod_list<path_step<value>, 8>, nothing> steps_;
};

}  // namespace shlower::detail
