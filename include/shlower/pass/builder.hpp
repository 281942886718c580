// What a rule knows as `b`. It knows no host: what a rule emits is recorded, and replayed later.
//
// It emits as little as it can. It folds constants, drops identities, puts a vector together only when
// the host needs it, and reuses whatever derives from descriptors and indices.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "shlower/host/diagnostic.hpp"
#include "shlower/ops/vocabulary.hpp"
#include "shlower/pass/facts.hpp"
#include "shlower/pass/immediate.hpp"
#include "shlower/pass/routine.hpp"
#include "shlower/util/function_ref.hpp"

namespace shlower {

namespace detail {

template <class Op>
constexpr type result_type(const Op& op) {
  if constexpr (!yields_value<Op>) {
    return opaque;
  } else if constexpr (requires { op.type; }) {
    return op.type;
  } else {
    return type_at(op.place);
  }
}

// Any op over `value`.
struct op_ref {
  std::size_t number;
  std::string_view name;
  const void* op;
  type result;

  template <class Op>
  static op_ref to(const Op& op) {
    return {op_traits<Op>::number, Op::name, &op, result_type(op)};
  }
};

}  // namespace detail

class builder {
  template <class Signature>
  using callback = detail::function_ref<Signature>;

 public:
  using value = shlower::value;

  builder(const builder&) = delete;
  builder& operator=(const builder&) = delete;
  virtual ~builder() = default;

  const bool can_branch;
  const bool can_loop;
  const bool can_call;

  const pipeline_facts& facts() const { return facts_; }

  // Ops.

  // Gives the op to the next stage that takes it, or else to the host.
  template <class Op>
  typename Op::result emit(const Op& op) {
    const auto send_op = [&] { return send(detail::op_ref::to(op)); };
    if constexpr (descriptor_read<Op>) {
      return once(op, send_op);
    } else {
      return static_cast<typename Op::result>(send_op());
    }
  }

  // Whether a later stage or the host would take the op.
  template <class Op>
  bool can_emit(const Op& op) {
    return is_taken(detail::op_ref::to(op));
  }

  // For a value that is the same throughout a shader, and that `key` names as a descriptor read would.
  value once(const descriptor_read auto& key, callback<value()> make) {
    return read_once(key.source, key.field(), key.type, make);
  }

  // Refuses the shader, and gives a stand-in for the rule to return.
  virtual value refuse(const refusal& why, type of = u32) = 0;  // NOLINT(google-default-arguments)

  // What the rule's stage knows of this shader. Both call its `answer(question, about)`.

  // Is asked for each instruction, before `plan`. The rule runs again for each answer that is new.
  virtual std::uint32_t ask(std::uint64_t question, const immediate& about = {}) = 0;
  // Is asked after `declare`, and gives a hole. So one tape serves every answer.
  virtual immediate later(std::uint64_t question, const immediate& about = {}) = 0;

  // The bits of a literal or a hole. For a hole, the rule then has to run again for each instruction.
  virtual std::uint64_t bits_of(const value& constant) = 0;

  // Arithmetic. pass/math.hpp has it as operators and functions.

  value constant(type of, std::uint64_t bits) {
    return {*this, {bits & low_bits(of.bits), of, detail::value_form::literal, detail::reuse::function, 0, 0}};
  }
  virtual value alu(alu_op op, type to, const value& a) = 0;
  virtual value alu(alu_op op, type to, const value& a, const value& b) = 0;
  virtual value alu(alu_op op, type to, const value& a, const value& b, const value& c) = 0;

  // Whether the host has this optional op, for operands of this type.
  virtual bool supports(alu_op op, type of) = 0;

  // For what a bounds check looks at. Were it undefined, the check and the access could each see another number.
  virtual value frozen(const value& operand) = 0;

  // Marks a value as likely to recur, so that arithmetic on it is reused; and the opposite. Small
  // literals always are.
  static value share(value operand) {
    if (!operand.is_constant() && operand.parts().form != detail::value_form::lanes)
      operand.parts().reach = std::max(operand.parts().reach, detail::reuse::scope);
    return operand;
  }
  static value unshare(value operand) {
    detail::value_parts& parts = operand.parts();
    const bool is_large = operand.literal() ? parts.payload > UINT8_MAX : operand.is_constant();
    if (is_large || parts.reach == detail::reuse::scope) parts.reach = detail::reuse::none;
    return operand;
  }

  // If the shader computes `index` as a value plus a constant: that value, and the constant.
  virtual std::optional<std::array<value, 2>> as_sum(const value& index) = 0;

  // Vectors and aggregates.

  virtual value vector(unsigned lanes, callback<value(unsigned)> make_lane) = 0;
  virtual value lane(const value& whole, unsigned index) = 0;
  virtual value aggregate(const layout& shape, callback<value(std::uint32_t)> make_part) = 0;
  virtual value part(const value& whole, const layout& shape, std::uint32_t index) = 0;

  // Control flow.

  // Runs one side, and gives its value if the sides have one.
  template <class Then>
  auto branch(const value& condition, Then&& if_true, auto&& if_false) -> std::invoke_result_t<Then> {
    if constexpr (std::is_void_v<std::invoke_result_t<Then>>) {
      if_else(
          condition, [&] { return if_true(), value(); }, [&] { return if_false(), value(); });
    } else {
      return if_else(condition, if_true, if_false);
    }
  }
  void when(const value& condition, callback<void()> action) {
    branch(condition, action, [] {});
  }

  // Like `branch`, for sides that are harmless to compute when they are not wanted.
  value choose(const value& condition, callback<value()> if_true, callback<value()> if_false) {
    if (can_branch || condition.is_constant()) return if_else(condition, if_true, if_false);
    const value first = if_true();
    const value second = if_false();
    const type of = first.type().with_lanes(std::max(first.type().lanes, second.type().lanes));
    return alu(alu_op::select, of, condition, first, second);
  }

  // Runs `body(state)` on an array of values at least once. It updates them, and says whether to go on.
  template <std::size_t N>
  std::array<value, N> repeat(std::array<value, N> state, auto&& body) {
    do_while(state, [&] { return body(state); });
    return state;
  }

  // Runs `body(index)` for each index below `count`.
  void loop(const value& count, callback<void(const value&)> body) {
    when(alu(alu_op::ine, boolean, count, constant(u32, 0)), [&] {
      repeat(std::array{constant(u32, 0)}, [&](std::array<value, 1>& index) {
        body(index[0]);
        return advance(index[0], count);
      });
    });
  }

  // `total = step(index, total)` for each index below `count`, which is from 1 to `most`. On a host
  // with neither loops nor branches all `most` steps are computed, so each must be harmless.
  value accumulate(const value& count, unsigned most, value total, callback<value(const value&, const value&)> step) {
    if (count.literal() == 1U) return step(constant(u32, 0), total);
    if (can_loop) {
      return repeat(std::array{constant(u32, 0), total}, [&](std::array<value, 2>& state) {
        state[1] = step(state[0], state[1]);
        return advance(state[0], count);
      })[1];
    }
    for (unsigned i = 0; i < most; ++i) {
      const value is_due = i == 0 ? constant(boolean, 1) : alu(alu_op::ult, boolean, constant(u32, i), count);
      total = choose(
          is_due, [&] { return step(constant(u32, i), total); }, [&] { return total; });
    }
    return total;
  }

  // Shares what `body` emits among the calls with an equal key, if the host has functions. It must read
  // no value from outside but `operands`, which then hold the parameters.
  virtual value routine(routine_key key, const routine_operands<value>& operands, type result,
                        callback<value()> body) = 0;

  // Memory that lasts while the rule runs.
  virtual void* scratch(std::size_t bytes) = 0;

 protected:
  builder(const pipeline_facts& facts, bool has_branches, bool has_loops, bool has_functions)
      : can_branch(has_branches), can_loop(has_loops), can_call(has_functions), facts_(facts) {}

  virtual value send(detail::op_ref op) = 0;
  virtual bool is_taken(detail::op_ref op) = 0;
  virtual value read_once(const resource<value>& source, std::uint32_t field, type of, callback<value()> make) = 0;
  virtual value if_else(const value& condition, callback<value()> if_true, callback<value()> if_false) = 0;
  virtual void do_while(std::span<value> state, callback<value()> body) = 0;

 private:
  // Says whether the next index is still below the count.
  value advance(value& index, const value& count) {
    index = alu(alu_op::iadd, u32, index, constant(u32, 1));
    return alu(alu_op::ult, boolean, index, count);
  }

  pipeline_facts facts_;
};

value immediate::in(builder& b) const {
  if (!builder_) return b.constant(u32, number_);
  return {b, {number_, u32, detail::value_form::hole, detail::reuse::function, 0, 32}};
}

immediate::operator std::uint32_t() const {
  return builder_ ? static_cast<std::uint32_t>(builder_->bits_of(in(*builder_))) : number_;
}

inline immediate immediate::plus(std::uint32_t more) const {
  if (!builder_) return number_ + more;
  return immediate(builder_->alu(alu_op::iadd, u32, in(*builder_), builder_->constant(u32, more)));
}

}  // namespace shlower
