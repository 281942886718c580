// The builder that rules run on during the survey. It emits nothing and knows none of the shader's
// constants, so a rule takes its most general path, and everything that could refuse the shader
// does so before anything changes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "shlower/core/flat_map.hpp"
#include "shlower/core/fold.hpp"
#include "shlower/core/offset.hpp"
#include "shlower/core/report.hpp"
#include "shlower/core/routine.hpp"
#include "shlower/ops/composite.hpp"

namespace shlower::detail {

template <class Host>
class survey_builder {
 public:
  using host_type = Host;
  using handle = value_t<Host>;
  static constexpr bool is_survey = true;
  static constexpr bool has_poison = false;

  class value : with_operators {
   public:
    using symbolic_offset = basic_offset<value>;

    value() = default;
    value(survey_builder& owner, shlower::type of) : builder_(&owner), traits_(type_word(of)) {}
    value(survey_builder& owner, shlower::type of, std::uint64_t bits)
        : builder_(&owner), traits_(type_word(of) | is_known | (bits & low_bits(of.bits)) << 32) {}

    shlower::type type() const { return type_in(static_cast<std::uint32_t>(traits_)); }
    survey_builder& builder() const { return *builder_; }
    // Only a rule's own booleans and words are known, so that a path which options rule out asks for nothing.
    std::optional<std::uint64_t> literal() const {
      return (traits_ & is_known) != 0 ? std::optional(traits_ >> 32) : std::nullopt;
    }

   private:
    friend survey_builder;

    static constexpr std::uint64_t is_known = 1U << 24;

    survey_builder* builder_ = nullptr;
    std::uint64_t traits_ = 0;
  };

  explicit survey_builder(report<Host>& problems) : problems_(problems) {}

  void refuse(const refusal& why) { problems_.add(why); }

  // Counts the ops that would reach the host, other than those on scalars and vectors.
  void count_op() { ++ops_; }
  std::uint64_t ops() const { return ops_; }

  value placeholder(type of) { return {*this, of}; }
  value lift(handle /*operand*/, type of) { return placeholder(of); }
  SHLOWER_INLINE value constant(type of, std::uint64_t bits) {
    return of == boolean || of == u32 ? value(*this, of, bits) : vector_result(of);
  }
  value alu(alu_op /*op*/, type to, const value& /*a*/) { return vector_result(to); }

  SHLOWER_INLINE value alu(alu_op op, type to, const value& a, const value& b) {
    return a.literal() || (b.literal() && is_annihilator(op, to.bits, bits_of(b))) ? with_literal(op, to, a, b)
                                                                                   : vector_result(to);
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) {
    if (op == alu_op::select && a.literal() && to.lanes == 1) return a.literal() != 0U ? b : c;
    return vector_result(to);
  }

  static bool supports(alu_op /*op*/, type /*of*/) { return true; }

  static std::uint64_t split_constant(value& index) { return sign_extended(bits_of(index), 32); }
  static value frozen(value operand) { return operand; }
  static value share(value operand) { return operand; }
  static value unshare(value operand) { return operand; }

  value vector(unsigned count, auto&& make) {
    type scalar;
    for (unsigned i = 0; i < count; ++i) scalar = make(i).type();
    if (count > 1) require<compose_vector<handle>>();
    return placeholder(scalar.with_lanes(count));
  }

  value lane(const value& whole, unsigned /*index*/) {
    if (whole.type().lanes > 1) require<extract_lane<handle>>();
    return placeholder(whole.type().scalar());
  }

  value aggregate(const layout& shape, auto&& make) {
    for (std::uint32_t i = 0; i < shape.count; ++i) make(i);
    require<compose_aggregate<handle>>();
    count_op();
    return placeholder(opaque);
  }

  value part(const value& /*whole*/, const layout& shape, std::uint32_t index) {
    require<extract_part<handle>>();
    if (shape.part(index).content->kind != layout_kind::vector) count_op();
    return placeholder(shape.part(index).content->type);
  }

  auto branch(const value& condition, auto&& if_true, auto&& if_false) {
    if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
    if constexpr (!has_branches<Host>) {
      refuse({error_code::missing_capability, "this needs a branch, and the host cannot add one",
              "add begin_if, begin_else, end_if and phi to the adapter"});
    }
    if_false();
    return if_true();
  }

  template <std::size_t N>
  std::array<value, N> repeat(std::array<value, N> state, auto&& body) {
    if constexpr (!has_loops<Host>) {
      refuse({error_code::missing_capability, "this needs a loop, and the host cannot add one",
              "add begin_loop and end_loop to the adapter"});
    }
    for (value& each : state) each = placeholder(each.type());
    std::array<value, N> next = state;
    body(next);
    return state;
  }

  // A routine asks the same of the host each time.
  value call(const routine_key& name, const routine_operands<value>& operands, type result, auto&& body) {
    if (routines_.find(name.words())) return placeholder(result);
    routines_.assign(name.words(), true);
    for (value* each : operands) *each = placeholder(each->type());
    return body();
  }

  value read_once(const auto& /*read*/, std::size_t /*stage*/, auto&& make) { return make(); }

  template <class Op>
  void require() {
    if constexpr (!emits<Host, Op>) refuse_missing(Op::name);
  }

 private:
  // Unknown values read as zero.
  SHLOWER_INLINE static std::uint64_t bits_of(const value& operand) { return operand.traits_ >> 32; }

  value with_literal(alu_op op, type to, value a, value b) {
    if (a.literal() && b.literal()) {
      if (const auto folded = fold_binary(op, bits_of(a), bits_of(b))) return constant(to, *folded);
    }
    const value known = a.literal() && is_commutative(op) ? a : b;
    return known.literal() && is_annihilator(op, to.bits, bits_of(known)) ? constant(to, bits_of(known))
                                                                          : vector_result(to);
  }

  value vector_result(type of) {
    if (of.lanes > 1) {
      require<compose_vector<handle>>();
      if (!has_vector_alu<Host>) require<extract_lane<handle>>();
    }
    return placeholder(of);
  }

  void refuse_missing(std::string_view op) {
    const std::string name(op);
    refuse({error_code::missing_emitter, "the host cannot emit " + name,
            "add emit(const " + name + "<value>&) to the adapter, or a later pass that lowers it"});
  }

  report<Host>& problems_;
  flat_map<routine_key::size, bool> routines_;
  std::uint64_t ops_ = 0;
};

}  // namespace shlower::detail
