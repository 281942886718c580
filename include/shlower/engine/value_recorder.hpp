// The recorder's half that deals in values: it folds arithmetic, keeps lanes apart, and marks what replay may reuse.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shlower/engine/fold.hpp"
#include "shlower/engine/recorder.hpp"
#include "shlower/engine/tape_writer.hpp"

namespace shlower::detail {

class value_recorder : public recorder {
 public:
  value refuse(const refusal& why, type of) final {
    run_->refuse(why);
    out_->head.is_kept = false;
    return constant(of.scalar(), 0);
  }

  std::uint64_t bits_of(const value& known) final {
    if (const auto bits = known.literal()) return *bits;
    out_->head.is_kept = false;
    return out_->bits_in(slot_in(known));
  }

  value alu(alu_op op, type to, const value& a) final {
    if (is_identity_conversion(op, to, a.type())) return retyped(a, to);
    if (const auto bits = a.literal()) {
      if (const auto folded = fold_unary(op, to, a.type(), *bits)) return with_reach(constant(to, *folded), a);
    } else if (a.is_constant() && op == alu_op::uresize && to.bits > a.type().bits) {
      return retyped(a, to);
    }
    return unfolded(op, to, std::array{a});
  }

  value alu(alu_op op, type to, const value& a, const value& b) final {
    if (is_commutative(op) && a.parts().form > b.parts().form && a.is_constant()) return alu(op, to, b, a);
    const std::optional<std::uint64_t> right = b.literal();
    if (a.literal() && right) {
      if (const auto folded = fold_binary(op, *a.literal(), *right))
        return with_reach(with_reach(constant(to, *folded), a), b);
    } else if (right && a.type().lanes == to.lanes) {
      if (is_identity(op, to.bits, *right)) return a;
      if (is_annihilator(op, to.bits, *right)) return constant(to, *right);
      if ((op == alu_op::imul || op == alu_op::udiv) && !a.is_constant() && std::has_single_bit(*right)) {
        const value count = constant(u32, static_cast<unsigned>(std::countr_zero(*right)));
        return unfolded(op == alu_op::imul ? alu_op::ishl : alu_op::ushr, to, std::array{a, count});
      }
    }
    const bool folds = a.is_constant() && b.is_constant() && to.lanes == 1 && fold_binary(op, 1, 1) &&
                       (op != alu_op::udiv || right > 0U);
    return folds ? fold_holes(op, to, {a, b, b}) : unfolded(op, to, std::array{a, b});
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) final {
    if (op == alu_op::select && a.is_constant()) {
      if (!a.literal() && b.is_constant() && c.is_constant() && to.lanes == 1) return fold_holes(op, to, {a, b, c});
      return repeated(bits_of(a) != 0 ? b : c, to.lanes);
    }
    if (op == alu_op::select && b.literal() && b.literal() == c.literal()) return repeated(b, to.lanes);
    return unfolded(op, to, std::array{a, b, c});
  }

  bool supports(alu_op op, type of) final {
    if (!has(capability::native_alu) || facts().lacking_alu.contains(op)) return false;
    if (!has(capability::vector_alu)) of = of.scalar();
    for (const supported_op& each : store_.supports) {
      if (each.op == op && each.of == of) return each.is_supported;
    }
    return store_.supports.emplace_back(supported_op{op, of, host_.supports(run_->host, op, of)}).is_supported;
  }

  value frozen(const value& operand) final {
    if (!has(capability::poison) || operand.is_constant()) return operand;
    if (const auto parts = as_sum(operand)) {
      const value rest = frozen(share((*parts)[0]));
      const value whole = rest + unshare((*parts)[1]);
      sums_.push({whole.parts().payload, {rest, (*parts)[1]}});
      return whole;
    }
    return reused({freeze_tag, operand.type(), std::span(&operand, 1)}, operand.parts().reach, [&] {
      const std::uint32_t begun = begin_step();
      return add(begun, {.kind = step_kind::freeze, .to = operand.type(), .a = use_value(operand)});
    });
  }

  std::optional<std::array<value, 2>> as_sum(const value& index) final {
    if (index.parts().form != value_form::slot || out_->is_routine) return std::nullopt;
    for (const known_sum& each : sums_.all()) {
      if (each.whole == index.parts().payload && each.parts[0].parts().payload != each.whole) return each.parts;
    }
    return std::nullopt;
  }

  value vector(unsigned lanes, function_ref<value(unsigned)> make_lane) final {
    if (lanes == 1) return make_lane(0);
    const std::size_t first = loose_lanes_.size();
    for (unsigned i = 0; i <= lanes; ++i) loose_lanes_.push({});
    for (unsigned i = 0; i < lanes; ++i) {
      const value made = make_lane(i);
      loose_lanes_[first + i] = made;
    }
    // The place after the lanes holds the current branch, and later the composed vector.
    loose_lanes_[first + lanes] = constant(u32, branches_.back());
    return {*this, {first, loose_lanes_[first].type().with_lanes(lanes), value_form::lanes, reuse::none, 0, 0}};
  }

  value lane(const value& whole, unsigned index) final {
    const type scalar = whole.type().scalar();
    if (whole.type().lanes == 1 || whole.is_constant()) return retyped(whole, scalar);
    if (whole.parts().form == value_form::lanes) return retyped(loose_lanes_[slot_in(whole) + index], scalar);
    require(host_.extracts_lanes, "extract_lane");
    const std::uint32_t begun = begin_step();
    use_attribute(index);
    return add(begun, {.kind = step_kind::lane, .to = scalar, .a = use_value(whole), .b = index});
  }

  value aggregate(const layout& node, function_ref<value(std::uint32_t)> make_part) final {
    const std::uint32_t begun = begin_step();
    const std::span parts(static_cast<std::uint32_t*>(scratch(sizeof(std::uint32_t) * node.count)), node.count);
    for (std::uint32_t i = 0; i < node.count; ++i) parts[i] = use_value(make_part(i));
    require(host_.composes_aggregates, "compose_aggregate");
    ++out_->head.growth;
    return add(begun, {.kind = step_kind::aggregate,
                       .a = node.count,
                       .b = static_cast<std::uint32_t>(use_layout(&node)),
                       .data = memory().copy<std::uint32_t>(parts).data()});
  }

  value part(const value& whole, const layout& node, std::uint32_t index) final {
    const layout& content = *node.part(index).content;
    require(host_.extracts_parts, "extract_part");
    if (content.kind != layout_kind::vector) ++out_->head.growth;
    const std::uint32_t begun = begin_step();
    use_attribute(index);
    return add(begun, {.kind = step_kind::part,
                       .to = content.type,
                       .a = use_value(whole),
                       .b = static_cast<std::uint32_t>(use_layout(&node)),
                       .c = index});
  }

  void* scratch(std::size_t bytes) final { return scratch_.words((bytes + 7) / 8); }
  arena& memory() final { return store_.memory; }

  std::uint32_t begin_step() final { return out_->begin_step(); }
  slot use(const value& operand) final { return slot{use_value(operand)}; }
  slot use_number(const value& known) final { return slot{out_->use_number(number_slot(known))}; }
  void use_attribute(std::uint64_t bits) final { out_->use_attribute(bits); }

  // The rules see copies, and the host gets its own back.
  slot use_layout(const layout* node) final {
    const auto found = std::ranges::find(layouts_, node, &layout_operand::copy);
    const bool is_operand = found != layouts_.end() && !out_->is_routine;
    return slot{out_->use_number(is_operand ? found->original : out_->new_number(word_for(node)))};
  }

  value add_step(std::uint32_t begun, host_step& op, std::optional<type> result) final {
    if (++out_->head.growth > tape_writer::growth_limit && !run_->is_replaying && !out_->is_routine) out_->discard();
    if (result) return add(begun, {.kind = step_kind::host, .to = *result, .data = &op});
    add_statement(begun, {.kind = step_kind::host, .data = &op});
    return {};
  }

 protected:
  value_recorder(const host_table& host, const pipeline_facts& given, tape_store& store)
      : recorder(given, host.capabilities.contains(capability::branches), host.capabilities.contains(capability::loops),
                 host.capabilities.contains(capability::functions)),
        host_(host),
        store_(store) {}

  // Tags below these are ALU ops.
  static constexpr unsigned freeze_tag = 0x100;
  static constexpr unsigned constant_tag = 0x101;
  static constexpr unsigned answer_tag = 0x102;
  static constexpr unsigned descriptor_tag = 0x103;

  struct value_key {
    unsigned tag;
    type of;
    std::span<const value> operands;
  };

  bool has(capability wanted) const { return host_.capabilities.contains(wanted); }
  static std::uint32_t slot_in(const value& operand) { return static_cast<std::uint32_t>(operand.parts().payload); }
  value in_slot(std::uint32_t at, type of) { return {*this, {at, of, value_form::slot, reuse::none, 0, 0}}; }
  value hole_in(std::uint32_t at, type of) { return {*this, {at, of, value_form::hole, reuse::function, 0, of.bits}}; }
  std::uint32_t number_slot(const value& known) {
    return known.literal() ? out_->new_number(*known.literal()) : slot_in(known);
  }

  void begin_shape(const shape& wanted) {
    values_.clear();
    loose_lanes_.clear();
    scratch_.rewind({});
    sums_.clear();
    for (const known_sum& each : wanted.sums) sums_.push(each);
    layouts_ = wanted.layouts;
    branches_.assign(1, branch_count_ = 0);
  }

  // What is emitted inside a branch of our own is not visible after it. A routine sees nothing from outside.
  void enter_branch() { branches_.push_back(++branch_count_); }
  void leave_branch() { branches_.pop_back(); }
  std::vector<std::uint32_t> hide_values() { return std::exchange(branches_, {++branch_count_}); }
  void show_values(std::vector<std::uint32_t> hidden) { branches_ = std::move(hidden); }

  void require(bool is_emitted, std::string_view op) {
    if (is_emitted) return;
    const std::string name(op);
    refuse({error_code::missing_emitter, "the host cannot emit " + name,
            "add emit(const " + name + "<value>&) to the adapter, or a later pass that lowers it"},
           u32);
  }

  std::uint32_t use_value(const value& operand) { return out_->use_value(materialize(operand)); }

  std::uint32_t materialize(const value& operand) {
    if (operand.parts().form == value_form::slot) return slot_in(operand);
    return operand.is_constant() ? materialize_constant(operand) : materialize_lanes(operand);
  }

  value add(std::uint32_t begun, step made) {
    made.result = out_->new_value();
    std::optional<visibility> reach;
    if (out_->region == reuse::function) {
      reach = visibility::function;
    } else if (out_->region == reuse::scope && has(capability::scopes) && !out_->is_routine) {
      reach = branches_.size() == 1 ? visibility::scope : visibility::nowhere;
    }
    if (made.kind == step_kind::constant && has(capability::interned_constants)) reach.reset();
    out_->add(begun, made, memory(), reach);
    return in_slot(made.result, made.to);
  }

  // A step with no result to reuse. Whatever follows it stays where it is, too.
  void add_statement(std::uint32_t begun, const step& made) {
    out_->region = reuse::none;
    out_->add(begun, made, memory());
  }

  // Within this tape, `make` runs once for each key. Its steps are reused beyond the tape as far as `reach`.
  value reused(const value_key& key, reuse reach, function_ref<value()> make) {
    if (reach == reuse::none) return make();
    const auto [entry, is_new] = find(key);
    if (!is_new && std::ranges::find(branches_, entry[0]) != branches_.end()) return from_words<value>(entry + 1);
    entry[0] = UINT64_MAX;

    const bool hoists = reach == reuse::function && has(capability::entry_cursor) && !out_->is_routine;
    const reuse outer = std::exchange(out_->region, std::max(out_->region, hoists ? reuse::function : reuse::scope));
    value made = make();
    if (made.parts().form == value_form::lanes) made = in_slot(materialize(made), made.type());
    if (out_->region == reuse::none) return made;
    if (made.parts().form == value_form::slot) made.parts().reach = out_->region;
    entry[0] = std::exchange(out_->region, outer) == reuse::function ? branches_.front() : branches_.back();
    put_words(entry + 1, made);
    return made;
  }

  // A step on numbers is visible in all of its tape.
  value reused_number(const value_key& key, function_ref<value()> make) {
    const auto [entry, is_new] = find(key);
    if (is_new) put_words(entry + 1, make());
    return from_words<value>(entry + 1);
  }

  const host_table& host_;
  tape_store& store_;
  const run_state* run_ = nullptr;
  tape_writer* out_ = nullptr;

 private:
  static value retyped(value operand, type to) {
    operand.parts().type = to;
    return operand;
  }
  static value with_reach(value made, const value& operand) {
    made.parts().reach = std::min(made.parts().reach, operand.parts().reach);
    return made;
  }

  word_map::entry find(const value_key& key) {
    // A routine has keys of its own, or what its caller emits would depend on whether it was recorded before.
    std::array<std::uint64_t, 5> words{key.tag | std::uint64_t{type_word(key.of)} << 10, branches_.front()};
    for (std::size_t i = 0; i < key.operands.size(); ++i) {
      const value_parts& parts = key.operands[i].parts();
      // A constant's width matters to a conversion.
      words[0] |= (static_cast<std::uint64_t>(parts.form) << 7 | parts.type.bits) << (34 + 9 * i);
      words[i + 2] = parts.payload;
    }
    return values_.find_or_add(std::span(words).first(2 + key.operands.size()), 1 + words_in<value>);
  }

  value repeated(const value& operand, unsigned count) {
    if (operand.type().lanes == count) return operand;
    if (operand.is_constant()) return retyped(operand, operand.type().with_lanes(count));
    return vector(count, [&](unsigned /*lane*/) { return operand; });
  }

  value fold_holes(alu_op op, type to, const std::array<value, 3>& in) {
    value made = reused_number({static_cast<unsigned>(op), to, in}, [&] {
      step folding{step_kind::fold, op, to, {}, 0, number_slot(in[0]), number_slot(in[1])};
      folding.c = op == alu_op::select ? number_slot(in[2]) : folding.b;
      const std::uint64_t bits =
          fold(op, to, out_->bits_in(folding.a), out_->bits_in(folding.b), out_->bits_in(folding.c));
      if (to.bits == 32 && (op == alu_op::iadd || op == alu_op::imul)) {
        folding.kind = step_kind::multiply_add;
        (op == alu_op::iadd ? folding.b : folding.c) = out_->new_number(op == alu_op::iadd ? 1 : 0);
      }
      return hole_in(out_->add_number(folding, bits), to);
    });
    for (const value& each : in) made = with_reach(made, each);
    return made;
  }

  value unfolded(alu_op op, type to, std::span<const value> operands) {
    const type first = operands[0].type();
    const auto differs = [&](const value& each) { return each.type().lanes != to.lanes; };
    if (to.lanes > 1 && (!has(capability::vector_alu) || std::ranges::any_of(operands, differs)) &&
        ((op != alu_op::bitcast && op != alu_op::unpack_half_2x16) || to.lanes == first.lanes)) {
      return across_lanes(op, to, operands);
    }
    reuse least = reuse::function;
    for (const value& each : operands) least = std::min(least, each.parts().reach);
    return reused({static_cast<unsigned>(op), to, operands}, least, [&] {
      const std::uint32_t begun = begin_step();
      step made{static_cast<step_kind>(static_cast<unsigned>(step_kind::alu1) + operands.size() - 1), op, to, first};
      made.data = model_of(made);
      made.a = use_value(operands[0]);
      if ((op == alu_op::iadd || op == alu_op::offset_address) && to.lanes == 1 && out_->region == reuse::none &&
          operands[1].is_constant() && operands[1].parts().reach == reuse::none) {
        made.kind = step_kind::add_constant;
        made.b = number_slot(operands[1]);
      } else if (operands.size() > 1) {
        made.b = use_value(operands[1]);
      }
      if (operands.size() > 2) made.c = use_value(operands[2]);
      return add(begun, made);
    });
  }

  const void* model_of(const step& arithmetic) {
    if (!host_.prepare) return nullptr;
    const std::array key{std::uint64_t{type_word(arithmetic.to)} << 32 | type_word(arithmetic.from) << 8 |
                         static_cast<unsigned>(arithmetic.op)};
    const auto [entry, is_new] = store_.models.find_or_add(key, 1);
    if (is_new) *entry = word_for(host_.prepare(run_->host, arithmetic, models_));
    return pointer_in<const void>(*entry);
  }

  value across_lanes(alu_op op, type to, std::span<const value> operands) {
    std::array<value, 3> in;
    if (has(capability::vector_alu)) {
      for (std::size_t i = 0; i < operands.size(); ++i) in[i] = repeated(operands[i], to.lanes);
      return unfolded(op, to, std::span(in).first(operands.size()));
    }
    return vector(to.lanes, [&](unsigned index) {
      for (std::size_t i = 0; i < operands.size(); ++i) in[i] = lane(operands[i], index);
      if (operands.size() == 1) return alu(op, to.scalar(), in[0]);
      return operands.size() == 2 ? alu(op, to.scalar(), in[0], in[1]) : alu(op, to.scalar(), in[0], in[1], in[2]);
    });
  }

  std::uint32_t materialize_constant(const value& known) {
    const type of = known.type();
    if (of.lanes > 1 && !has(capability::vector_alu))
      return materialize(vector(of.lanes, [&](unsigned i) { return lane(known, i); }));
    return slot_in(reused({constant_tag, of, std::span(&known, 1)}, known.parts().reach, [&] {
      const std::uint32_t begun = begin_step();
      return add(begun, {.kind = step_kind::constant, .to = of, .a = out_->use_number(number_slot(known))});
    }));
  }

  std::uint32_t materialize_lanes(const value& whole) {
    const unsigned lanes = whole.type().lanes;
    const std::size_t memo = slot_in(whole) + lanes;
    if (!loose_lanes_[memo].literal()) return slot_in(loose_lanes_[memo]);

    const std::uint32_t begun = begin_step();
    std::array<std::uint32_t, max_lanes> parts{};
    for (unsigned i = 0; i < lanes; ++i) parts[i] = use_value(lane(whole, i));
    require(host_.composes_vectors, "compose_vector");
    const value made = add(begun, {.kind = step_kind::vector,
                                   .to = whole.type(),
                                   .a = lanes,
                                   .data = memory().copy<std::uint32_t>(std::span(parts).first(lanes)).data()});
    // Composed in another branch, it would not be visible to all later uses.
    if (loose_lanes_[memo].literal() == branches_.back()) loose_lanes_[memo] = made;
    return slot_in(made);
  }

  word_map values_;
  arena scratch_;
  arena models_;
  pod_list<value> loose_lanes_;
  pod_list<known_sum, 4> sums_;
  std::span<const layout_operand> layouts_;
  std::vector<std::uint32_t> branches_;  // the open ones, after one that stands for the whole tape
  std::uint32_t branch_count_ = 0;
};

}  // namespace shlower::detail
