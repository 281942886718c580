// Turns the arithmetic of rules into the host's instructions, and as few as it can: it folds
// constants, drops identities, puts a vector together only when the host needs it, and reuses
// whatever derives from descriptors and indices.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "shlower/core/expand.hpp"
#include "shlower/core/fold.hpp"
#include "shlower/core/value.hpp"
#include "shlower/core/value_cache.hpp"
#include "shlower/ops/composite.hpp"
#include "shlower/ops/descriptor.hpp"

namespace shlower::detail {

template <class Host>
class builder {
 public:
  using host_type = Host;
  using value = detail::value<Host>;
  using handle = value_t<Host>;
  static constexpr bool is_survey = false;

  explicit builder(Host& host) : host_(host) {}

  Host& host() const { return host_; }

  void begin_instruction(scope where) {
    cache_.move_to(where);
    loose_lanes_.clear();
  }

  // Values to and from the host.

  value adopt(handle made, type of) { return {*this, of, made}; }

  value lift(handle operand, type of) {
    if (of.lanes == 1 && of.is_integer()) {
      if (const auto bits = host_.as_constant(operand)) return constant(of, *bits);
    }
    return adopt(operand, of);
  }

  handle materialize(const value& operand) {
    if (operand.form_ == value_form::host) return operand.handle();
    return operand.form_ == value_form::literal ? materialize_literal(operand) : materialize_lanes(operand);
  }

  // Arithmetic.

  value constant(type of, std::uint64_t bits) {
    return {*this, of, value_form::literal, reuse::function, bits & low_bits(of.bits)};
  }

  value alu(alu_op op, type to, const value& a) {
    if (is_identity_conversion(op, to, a.type())) return retyped(a, to);
    if (const auto bits = a.literal()) {
      if (const auto folded = fold_unary(op, to, a.type(), *bits)) return constant(to, *folded);
    }
    return unfolded(op, to, std::array{a});
  }

  value alu(alu_op op, type to, const value& a, const value& b) {
    const auto left = a.literal();
    const auto right = b.literal();
    if (left && right) {
      if (const auto folded = fold_binary(op, *left, *right)) return constant(to, *folded);
    } else if (left && is_commutative(op)) {
      return alu(op, to, b, a);
    } else if (right && a.lanes_ == to.lanes) {
      if (is_identity(op, to.bits, *right)) return a;
      if (is_annihilator(op, *right)) return constant(to, 0);
      if ((op == alu_op::imul || op == alu_op::udiv) && std::has_single_bit(*right)) {
        const value count = constant(u32, static_cast<unsigned>(std::countr_zero(*right)));
        return unfolded(op == alu_op::imul ? alu_op::ishl : alu_op::ushr, to, std::array{a, count});
      }
    }
    return unfolded(op, to, std::array{a, b});
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) {
    if (op == alu_op::select && a.literal()) return repeated(a.literal() != 0U ? b : c, to.lanes);
    return unfolded(op, to, std::array{a, b, c});
  }

  // Moves what is constant in `index` into the result, sign-extended, and leaves the rest.
  std::uint64_t split_constant(value& index) {
    if (const auto bits = index.literal()) return sign_extended(*bits, 32);
    if constexpr (has_sums<Host>) {
      // Only the source's own sums: one of ours may have no other use, and would be left dead.
      if (const auto parts = index.reuse_ == reuse::none ? host_.as_sum(index.handle()) : std::nullopt) {
        index = adopt(parts->value, u32);
        return sign_extended(parts->constant, 32);
      }
    }
    return 0;
  }

  // Marks a value as likely to recur, so that arithmetic on it is reused; and the opposite.
  value share(value operand) {
    if (operand.form_ == value_form::host) operand.reuse_ = std::max(operand.reuse_, reuse::scope);
    return operand;
  }
  value unshare(value operand) {
    if (operand.reuse_ == reuse::scope) operand.reuse_ = reuse::none;
    return operand;
  }

  // Vectors and aggregates.

  // The vector whose lanes are `make(0)`, `make(1)` and so on.
  value vector(unsigned count, auto&& make) {
    if (count == 1) return make(0U);
    const std::size_t first = loose_lanes_.size();
    loose_lanes_.resize(first + count + 1);
    for (unsigned i = 0; i < count; ++i) {
      const value made = make(i);
      loose_lanes_[first + i] = made;
    }
    // The slot after the lanes holds the current branch, and later the composed vector.
    loose_lanes_[first + count] = constant(u32, cache_.branch());
    return {*this, loose_lanes_[first].type().with_lanes(count), value_form::lanes, reuse::none, first};
  }

  value lane(const value& whole, unsigned index) {
    const type scalar = whole.type().scalar();
    if (whole.lanes_ == 1 || whole.form_ == value_form::literal) return retyped(whole, scalar);
    if (whole.form_ == value_form::lanes) return retyped(loose_lanes_[first_lane(whole) + index], scalar);
    return adopt(emit_checked(extract_lane<handle>{whole.handle(), index, scalar}), scalar);
  }

  value aggregate(const layout& shape, auto&& make) {
    const std::size_t first = parts_.size();
    for (std::uint32_t i = 0; i < shape.count; ++i) {
      const handle made = materialize(make(i));
      parts_.push_back(made);
    }
    const handle whole = emit_checked(compose_aggregate<handle>{std::span(parts_).subspan(first), &shape});
    parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(first), parts_.end());
    return adopt(whole, opaque);
  }

  value part(const value& whole, const layout& shape, std::uint32_t index) {
    return adopt(emit_checked(extract_part<handle>{whole.handle(), index, &shape}), shape.part(index).content->type);
  }

  // Control flow.

  // Runs one side, and gives its value if the sides have one.
  template <class Then>
  auto branch(const value& condition, Then&& if_true, auto&& if_false) -> std::invoke_result_t<Then> {
    if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
    if constexpr (!has_branches<Host>) {
      return if_false();  // not reached: the survey refuses
    } else if constexpr (std::is_void_v<std::invoke_result_t<Then>>) {
      if_else(condition, if_true, if_false);
    } else {
      type of;
      std::optional<handle> first;
      std::optional<handle> second;
      const auto first_side = [&] {
        const value made = if_true();
        of = made.type();
        first = materialize(made);
      };
      if_else(condition, first_side, [&] { second = materialize(if_false()); });
      return adopt(host_.phi(of, *first, *second), of);
    }
  }

  void loop([[maybe_unused]] const value& count, [[maybe_unused]] auto&& body) {
    if constexpr (has_loops<Host>) {
      const value index = adopt(host_.begin_loop(materialize(count)), u32);
      cache_.enter_branch();
      body(index);
      cache_.leave_branch();
      host_.end_loop();
    }
  }

  // Emits the read through `make`, unless the same stage asked for it before.
  template <descriptor_read Op>
  value read_once(const Op& read, std::size_t stage, auto&& make) {
    const value index = read.source.index ? share(*read.source.index) : constant(u32, 0);
    const std::array operands{index, constant(u32, read.source.id), constant(u32, stage << 16 | read.field())};
    return reused(key_of(descriptor_tag + (read.source.non_uniform ? 1 : 0), read.type, operands), index.reuse_, make);
  }

  // The survey has refused every shader that would need an emitter which the host lacks.
  template <class Op>
  typename Op::result emit_checked(const Op& op) {
    if constexpr (emits<Host, Op>) {
      return host_.emit(op);
    } else if constexpr (yields_value<Op>) {
      return host_.constant(u32, 0);
    }
  }

 private:
  using cache = value_cache<1 + 3 * value::payload_words, value>;
  using key = typename cache::key;

  // Tags below these are ALU ops.
  static constexpr unsigned constant_tag = 0xFD;
  static constexpr unsigned descriptor_tag = 0xFE;

  static value retyped(value operand, type to) {
    operand.retype(to);
    return operand;
  }

  static std::size_t first_lane(const value& whole) { return static_cast<std::size_t>(whole.payload_[0]); }

  value repeated(const value& operand, unsigned count) {
    if (operand.lanes_ == count) return operand;
    if (operand.literal()) return retyped(operand, operand.type().with_lanes(count));
    return vector(count, [&](unsigned /*lane*/) { return operand; });
  }

  template <std::size_t N>
  value unfolded(alu_op op, type to, std::array<value, N> operands) {
    if (is_optional(op) && !supports(op)) return expand<value>(op, operands);

    const bool by_lane = op != alu_op::bitcast || to.lanes == operands[0].lanes_;
    if (to.lanes > 1 && by_lane) {
      if constexpr (has_vector_alu<Host>) {
        for (value& operand : operands) operand = repeated(operand, to.lanes);
      } else {
        return vector(to.lanes, [&](unsigned i) {
          std::array<value, N> scalars = operands;
          for (value& operand : scalars) operand = lane(operand, i);
          return std::apply([&](const auto&... each) { return this->alu(op, to.scalar(), each...); }, scalars);
        });
      }
    }

    const auto make = [&] {
      const auto handles = std::apply([&](const auto&... each) { return std::array{materialize(each)...}; }, operands);
      return adopt(host_.emit(shlower::alu<handle>{op, to, handles, operands[0].type()}), to);
    };
    reuse least = reuse::function;
    for (const value& operand : operands) least = std::min(least, operand.reuse_);
    return least == reuse::none ? make() : reused(key_of(static_cast<unsigned>(op), to, operands), least, make);
  }

  bool supports([[maybe_unused]] alu_op op) const {
    if constexpr (has_native_alu<Host>) return host_.supports(op);
    return false;
  }

  template <std::size_t N>
  static key key_of(unsigned tag, type of, const std::array<value, N>& operands) {
    key name{};
    name[0] = tag | static_cast<unsigned>(of.kind) << 8U | unsigned{of.bits} << 16U | unsigned{of.lanes} << 24U;
    for (std::size_t i = 0; i < N; ++i) {
      // A literal's width matters to a conversion; the same bits as a host value are something else.
      if (operands[i].literal()) name[0] |= std::uint64_t{operands[i].bits_} << (32 + 8 * i);
      std::ranges::copy(operands[i].payload_, name.begin() + static_cast<std::ptrdiff_t>(1 + i * value::payload_words));
    }
    return name;
  }

  value reused(const key& name, [[maybe_unused]] reuse extent, auto&& make) {
    if (const value* known = cache_.find(name)) return *known;

    const auto make_for = [&](reuse reach) {
      value made = make();
      if (made.form_ == value_form::lanes) made = adopt(materialize(made), made.type());
      if (made.form_ == value_form::host) made.reuse_ = reach;
      return made;
    };
    if constexpr (has_entry_cursor<Host>) {
      if (extent == reuse::function) {
        value made{};
        at_entry([&] { made = make_for(reuse::function); });
        cache_.remember_everywhere(name, made);
        return made;
      }
    }
    const value made = make_for(reuse::scope);
    cache_.remember_here(name, made);
    return made;
  }

  void at_entry(auto&& emit) {
    if (std::exchange(at_entry_, true)) return emit();
    host_.at_entry(emit);
    at_entry_ = false;
  }

  handle materialize_literal(const value& literal) {
    const type of = literal.type();
    if (of.lanes > 1 && !has_vector_alu<Host>) {
      return materialize(vector(of.lanes, [&](unsigned i) { return lane(literal, i); }));
    }
    if constexpr (interns_constants<Host>) {
      return host_.constant(of, literal.payload_[0]);
    } else {
      const auto make = [&] { return adopt(host_.constant(of, literal.payload_[0]), of); };
      return reused(key_of(constant_tag, of, std::array{literal}), reuse::function, make).handle();
    }
  }

  handle materialize_lanes(const value& whole) {
    const std::size_t memo = first_lane(whole) + whole.lanes_;
    if (!loose_lanes_[memo].literal()) return loose_lanes_[memo].handle();

    const std::size_t first = parts_.size();
    for (unsigned i = 0; i < whole.lanes_; ++i) parts_.push_back(materialize(lane(whole, i)));
    const handle made = emit_checked(compose_vector<handle>{std::span(parts_).subspan(first), whole.type()});
    parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(first), parts_.end());

    // Composed in another branch, it would not be visible to all later uses.
    if (loose_lanes_[memo].literal() == cache_.branch()) loose_lanes_[memo] = adopt(made, whole.type());
    return made;
  }

  void if_else(const value& condition, auto&& if_true, auto&& if_false) {
    host_.begin_if(materialize(condition));
    cache_.enter_branch();
    if_true();
    cache_.leave_branch();
    host_.begin_else();
    cache_.enter_branch();
    if_false();
    cache_.leave_branch();
    host_.end_if();
  }

  Host& host_;
  cache cache_;
  std::vector<value> loose_lanes_;
  std::vector<handle> parts_;
  bool at_entry_ = false;
};

}  // namespace shlower::detail
