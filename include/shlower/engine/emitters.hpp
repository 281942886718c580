// Puts the ops that leave the pipeline on a tape, and hands them to the host when it is replayed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shlower/engine/attributes.hpp"
#include "shlower/engine/player.hpp"
#include "shlower/engine/recorder.hpp"
#include "shlower/engine/split_operands.hpp"

namespace shlower::detail {

// What the two converters below have in common.
template <class Derived>
struct step_converter {
  auto apart(auto&& convert) { return convert(static_cast<Derived&>(*this)); }

  template <class V>
  SHLOWER_INLINE auto take_optional(const V* given, type of, bool steers) {
    auto& self = static_cast<Derived&>(*this);
    self.plain(given != nullptr);
    return given ? std::optional(self.take(field::operand_ref<V>{*given, of, steers})) : std::nullopt;
  }
};

// From the rules' values to slots.
struct slot_writer : step_converter<slot_writer> {
  using target = slot;

  recorder& out;
  std::uint64_t bits = 0;
  unsigned used = 0;

  explicit slot_writer(recorder& owner) : out(owner) {}

  slot take(const field::operand_ref<value>& given) { return out.use(given.given); }
  slot take(const field::offset_ref<byte_offset>& offset) { return out.use(offset.given.evaluate(out)); }
  slot take(const field::immediate_ref<immediate>& number) { return out.use_number(number.given.in(out)); }
  slot take(const field::layout_ref<const layout*>& node) { return out.use_layout(node.given); }

  template <template <class> class Item>
  std::span<const Item<slot>> take(std::span<const Item<value>> items) {
    std::vector<Item<slot>> made;
    for (const Item<value>& each : items) made.push_back(each.convert(*this));
    return out.memory().copy(made);
  }
  std::span<const std::uint64_t> take(std::span<const std::uint64_t> words) { return out.memory().copy(words); }

  template <class Known>
  const Known* take(const Known* known) {
    return known ? &out.memory().keep(*known) : nullptr;
  }

  void plain(const auto& given) {
    for_each_attribute(given, [&](std::uint32_t more, unsigned count) { put(more, count); });
  }
  void put(std::uint32_t more, unsigned count) {
    if (used + count > 64) {
      out.use_attribute(bits);
      bits = used = 0;
    }
    bits |= std::uint64_t{more} << used;
    used += count;
  }
};

// From slots to the host's values.
template <class Host>
struct slot_reader : step_converter<slot_reader<Host>> {
  using target = value_t<Host>;

  player<Host>& owner;
  const std::uint64_t* frame;

  SHLOWER_INLINE const std::uint64_t* at(slot given) const { return frame + static_cast<std::uint32_t>(given); }
  SHLOWER_INLINE target take(const field::operand_ref<slot>& given) const {
    return from_words<target>(at(given.given));
  }
  SHLOWER_INLINE target take(const field::offset_ref<slot>& offset) const {
    return from_words<target>(at(offset.given));
  }
  SHLOWER_INLINE std::uint32_t take(const field::immediate_ref<slot>& number) const {
    return static_cast<std::uint32_t>(*at(number.given));
  }
  const layout* take(const field::layout_ref<slot>& node) const { return pointer_in<const layout>(*at(node.given)); }
  SHLOWER_INLINE std::span<const outer_index<target>> take(std::span<const outer_index<slot>> /*flat by now*/) const {
    return {};
  }

  std::span<const path_step<target>> take(std::span<const path_step<slot>> path) {
    std::vector<path_step<target>>& made = owner.spare_path();
    for (const path_step<slot>& each : path) made.push_back(each.convert(*this));
    return made;
  }

  SHLOWER_INLINE void plain(const auto& /*given*/) const {}
};

template <class Host, class Op>
concept prepares = offers<Host>(capability::prepared_steps) &&
    requires(Host& host, const rebind_t<Op, slot>& recorded) {
  host.prepare(recorded);
};

template <class Op>
concept has_aligned_offset = requires(Op op) {
  op.offset;
  op.align;
};

// `Op` is over the host's values.
template <class Host, class Op, class Model>
struct host_step_for : host_step {
  rebind_t<Op, slot> op;
  slot more_alignment;  // to add to that of an offset
  [[no_unique_address]] Model model;

  static const host_step_for& in(const step& next) {
    return static_cast<const host_step_for&>(*static_cast<const host_step*>(next.data));
  }

  SHLOWER_INLINE Op read(player<Host>& owner, const std::uint64_t* frame) const {
    slot_reader<Host> reader{{}, owner, frame};
    Op made = convert_op(op, reader);
    if constexpr (has_aligned_offset<Op>) made.align = made.align + reader.take(field::number(more_alignment));
    return made;
  }

  SHLOWER_NOINLINE static void emit(void* erased, const step& next, std::uint64_t* frame) {
    auto& owner = *static_cast<player<Host>*>(erased);
    const auto emitted = [&]() SHLOWER_INLINE {
      if constexpr (prepares<Host, Op>) {
        return owner.host().stamp(in(next).model, in(next).read(owner, frame));
      } else {
        return owner.host().emit(in(next).read(owner, frame));
      }
    };
    if constexpr (yields_value<Op>) {
      put_words<value_t<Host>>(frame + next.result, emitted());
    } else {
      emitted();
    }
  }

  static void emit_last(void* erased, const step& next, std::uint64_t* frame) {
    if constexpr (prepares<Host, Op> && offers<Host>(capability::overwriting)) {
      auto& owner = *static_cast<player<Host>*>(erased);
      if (owner.host().can_overwrite(owner.instruction(), in(next).model)) return overwrite(owner, next, frame);
    }
    emit(erased, next, frame);
  }

  SHLOWER_NOINLINE static void overwrite(player<Host>& owner, const step& next, const std::uint64_t* frame) {
    owner.note_overwritten();
    owner.host().overwrite(owner.instruction(), in(next).model, in(next).read(owner, frame));
  }
};

template <class Host, class Op>
value record_emit(recorder& out, [[maybe_unused]] void* host, const void* erased) {
  const auto& op = *static_cast<const rebind_t<Op, value>*>(erased);
  const std::uint32_t begun = out.begin_step();
  slot_writer writer(out);
  writer.put(op_traits<Op>::number, 8);
  rebind_t<Op, slot> recorded = convert_op(op, writer);
  slot more_alignment{};
  if constexpr (has_aligned_offset<Op>) {
    const bool knows_more = op.offset.hole().exists() && op.align == op.offset.align();
    if (knows_more) recorded.align = op.offset.align_without_hole();
    more_alignment = out.use_number(knows_more ? op.offset.hole() : out.constant(u32, 0));
  }
  out.use_attribute(writer.bits);
  const auto model = [&] {
    if constexpr (prepares<Host, Op>) {
      return static_cast<Host*>(host)->prepare(recorded);
    } else {
      return nothing{};
    }
  }();
  using made = host_step_for<Host, Op, std::remove_const_t<decltype(model)>>;
  host_step& kept = out.memory().keep(made{{made::emit, made::emit_last}, recorded, more_alignment, model});
  return out.add_step(begun, kept, yields_value<Op> ? std::optional(result_type(op)) : std::nullopt);
}

template <class Host, class Op>
constexpr auto emitter_for() -> value (*)(recorder&, void*, const void*) {
  if constexpr (emits<Host, Op>) return record_emit<Host, Op>;
  return nullptr;
}

template <class Host, template <class> class... Ops>
constexpr host_table host_table_for(op_list<Ops...> /*all*/) {
  using handle = value_t<Host>;
  host_table made{Host::capabilities,
                  words_in<handle>,
                  emits<Host, compose_vector<handle>>,
                  emits<Host, extract_lane<handle>>,
                  emits<Host, compose_aggregate<handle>>,
                  emits<Host, extract_part<handle>>,
                  nullptr,
                  nullptr,
                  {emitter_for<Host, Ops<handle>>()...}};
  if constexpr (offers<Host>(capability::native_alu))
    made.supports = [](void* host, alu_op op, type of) -> bool { return static_cast<Host*>(host)->supports(op, of); };
  if constexpr (offers<Host>(capability::prepared_steps)) {
    made.prepare = [](void* host, const step& each, arena& memory) -> const void* {
      return &memory.keep(static_cast<Host*>(host)->prepare(alu<handle>{each.op, each.to, {}, each.from}));
    };
  }
  return made;
}

template <class Host>
inline constexpr host_table host_table_of = host_table_for<Host>(vocabulary{});

}  // namespace shlower::detail
