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

#include "shlower/core/fold.hpp"
#include "shlower/core/routine.hpp"
#include "shlower/core/value.hpp"
#include "shlower/core/value_cache.hpp"
#include "shlower/data/enum_set.hpp"
#include "shlower/data/inlining.hpp"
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
  static constexpr bool has_poison = shlower::has_poison<Host>;

  builder(Host& host, enum_set<alu_op> lacking) : host_(host), lacking_(lacking) {}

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

  SHLOWER_INLINE handle materialize(const value& operand) {
    if (operand.form() == value_form::host) return operand.handle();
    return operand.form() == value_form::literal ? materialize_literal(operand) : materialize_lanes(operand);
  }

  // Arithmetic.

  SHLOWER_INLINE value constant(type of, std::uint64_t bits, reuse reach = reuse::function) {
    return {*this, of, value_form::literal, reach, bits & low_bits(of.bits)};
  }

  value alu(alu_op op, type to, const value& a) {
    if (is_identity_conversion(op, to, a.type())) return retyped(a, to);
    if (const auto bits = a.literal()) {
      if (const auto folded = fold_unary(op, to, a.type(), *bits)) return constant(to, *folded, a.reach());
    }
    return unfolded(op, to, a);
  }

  SHLOWER_INLINE value alu(alu_op op, type to, const value& a, const value& b) {
    return a.literal() || b.literal() ? with_literal(op, to, a, b) : unfolded(op, to, a, b);
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) {
    if (op == alu_op::select && a.literal()) return repeated(a.literal() != 0U ? b : c, to.lanes);
    if (op == alu_op::select && b.literal() && b.literal() == c.literal()) return repeated(b, to.lanes);
    return unfolded(op, to, a, b, c);
  }

  // Whether the host has this optional op, for operands of this type.
  bool supports([[maybe_unused]] alu_op op, [[maybe_unused]] type of) const {
    if constexpr (has_native_alu<Host>) {
      return !lacking_.contains(op) && host_.supports(op, has_vector_alu<Host> ? of : of.scalar());
    }
    return false;
  }

  // Moves what is constant in `index` into the result, sign-extended, and leaves the rest.
  std::uint64_t split_constant(value& index) {
    if (const auto bits = index.literal()) return sign_extended(*bits, 32);
    if constexpr (has_sums<Host>) {
      // Only the source's own sums: one of ours may have no other use, and would be left dead.
      if (const auto parts = index.reach() == reuse::none ? host_.as_sum(index.handle()) : std::nullopt) {
        index = adopt(parts->value, u32);
        return sign_extended(parts->constant, 32);
      }
    }
    return 0;
  }

  // Marks a value as likely to recur, so that arithmetic on it is reused; and the opposite. Small
  // constants always are.
  value share(value operand) {
    if (operand.form() == value_form::host) operand.set_reach(std::max(operand.reach(), reuse::scope));
    return operand;
  }
  value unshare(value operand) {
    if (operand.reach() == reuse::scope || operand.literal() > small_constant_limit) operand.set_reach(reuse::none);
    return operand;
  }

  // For what a bounds check looks at. Were it undefined, the check and the access could each see another number.
  SHLOWER_INLINE value frozen(const value& operand) {
    if constexpr (has_poison) {
      if (operand.literal()) return operand;
      const auto make = [&] { return adopt(host_.freeze(materialize(operand)), operand.type()); };
      return operand.reach() == reuse::none
                 ? make()
                 : reused(key_of(freeze_tag, operand.type(), operand), operand.reach(), make);
    }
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
    if (whole.lanes() == 1 || whole.form() == value_form::literal) return retyped(whole, scalar);
    if (whole.form() == value_form::lanes) return retyped(loose_lanes_[first_lane(whole) + index], scalar);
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

  // Runs `body(state)`, which updates the state and says whether to go round again.
  template <std::size_t N>
  std::array<value, N> repeat(std::array<value, N> state, [[maybe_unused]] auto&& body) {
    if constexpr (has_loops<Host>) {
      const auto types = std::apply([](const auto&... each) { return std::array{each.type()...}; }, state);
      const auto adopt_all = [&](const std::array<handle, N>& handles) {
        for (std::size_t i = 0; i < N; ++i) state[i] = adopt(handles[i], types[i]);
      };
      std::array<handle, N> carried = materialize_all(state);
      host_.begin_loop(std::span<const type>(types), std::span<handle>(carried));
      adopt_all(carried);
      cache_.enter_branch();
      const handle again = materialize(body(state));
      carried = materialize_all(state);
      cache_.leave_branch();
      host_.end_loop(std::span<const handle>(carried), again);
      adopt_all(carried);
    }
    return state;
  }

  // Calls the function that `name` stands for. The first time, `body` defines it: it must read no
  // value from outside but `operands`, which then hold the parameters.
  value call([[maybe_unused]] routine_key name, [[maybe_unused]] const routine_operands<value>& operands,
             [[maybe_unused]] type result, auto&& body) {
    if constexpr (has_functions<Host>) {
      std::vector<handle> arguments = std::move(spare_arguments_);
      arguments.clear();
      for (const value* each : operands) {
        arguments.push_back(materialize(*each));
        if constexpr (requires { host_.opaque_type_of(arguments.back()); }) {
          if (each->type() == opaque) name.add(host_.opaque_type_of(arguments.back()));
        }
      }
      if (!routines_.find(name.words())) routines_.assign(name.words(), define(operands, arguments, result, body));
      const handle made =
          host_.call(routines_.find(name.words())->handle(), std::span<const handle>(arguments), result);
      spare_arguments_ = std::move(arguments);
      return adopt(made, result);
    } else {
      return body();
    }
  }

  // Emits the read through `make`, unless the same stage asked for it before.
  template <descriptor_read Op>
  value read_once(const Op& read, std::size_t stage, auto&& make) {
    const value index = read.source.index ? share(*read.source.index) : constant(u32, 0);
    const key name = key_of(descriptor_tag + (read.source.non_uniform ? 1 : 0), read.type, index,
                            constant(u32, read.source.id), constant(u32, stage << 16 | read.field()));
    return reused(name, index.reach(), make);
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

  static constexpr std::uint64_t small_constant_limit = 255;

  // Tags below these are ALU ops.
  static constexpr unsigned freeze_tag = 0xFC;
  static constexpr unsigned constant_tag = 0xFD;
  static constexpr unsigned descriptor_tag = 0xFE;

  static value retyped(value operand, type to) {
    operand.retype(to);
    return operand;
  }

  static std::size_t first_lane(const value& whole) { return static_cast<std::size_t>(whole.payload_[0]); }

  value repeated(const value& operand, unsigned count) {
    if (operand.lanes() == count) return operand;
    if (operand.literal()) return retyped(operand, operand.type().with_lanes(count));
    return vector(count, [&](unsigned /*lane*/) { return operand; });
  }

  template <std::size_t N>
  std::array<handle, N> materialize_all(const std::array<value, N>& all) {
    return std::apply([&](const auto&... each) { return std::array{materialize(each)...}; }, all);
  }

  value define(const routine_operands<value>& operands, std::vector<handle> parameters, type result, auto&& body) {
    std::vector<type> types;
    for (const value* each : operands) types.push_back(each->type());
    host_.begin_function(std::span<const type>(types), std::span<handle>(parameters), result);
    std::vector<value> outer;
    for (value* each : operands)
      outer.push_back(std::exchange(*each, share(adopt(parameters[outer.size()], each->type()))));

    cache outer_cache = std::exchange(cache_, {});
    const bool was_in_routine = std::exchange(in_routine_, true);
    const handle function = host_.end_function(materialize(body()));
    in_routine_ = was_in_routine;
    cache_ = std::move(outer_cache);
    for (std::size_t i = 0; i < outer.size(); ++i) *operands.begin()[i] = outer[i];
    return adopt(function, opaque);
  }

  value with_literal(alu_op op, type to, const value& a, const value& b) {
    if (!b.literal()) return is_commutative(op) ? with_literal(op, to, b, a) : unfolded(op, to, a, b);
    const std::uint64_t right = b.payload_[0];
    if (a.literal()) {
      if (const auto folded = fold_binary(op, a.payload_[0], right))
        return constant(to, *folded, std::min(a.reach(), b.reach()));
    } else if (a.lanes() == to.lanes) {
      if (is_identity(op, to.bits, right)) return a;
      if (is_annihilator(op, to.bits, right)) return constant(to, right);
      if ((op == alu_op::imul || op == alu_op::udiv) && (right & (right - 1)) == 0 && right != 0) {
        const value count = constant(u32, static_cast<unsigned>(std::countr_zero(right)));
        return unfolded(op == alu_op::imul ? alu_op::ishl : alu_op::ushr, to, a, count);
      }
    }
    return unfolded(op, to, a, b);
  }

  template <class... Values>
  value unfolded(alu_op op, type to, const value& first, const Values&... more) {
    if (to.lanes > 1 && (!has_vector_alu<Host> || first.lanes() != to.lanes || ((more.lanes() != to.lanes) || ...)) &&
        ((op != alu_op::bitcast && op != alu_op::unpack_half_2x16) || to.lanes == first.lanes())) {
      return across_lanes(op, to, std::array{first, more...});
    }
    const auto make = [&]() SHLOWER_INLINE {
      const std::array handles{materialize(first), materialize(more)...};
      return adopt(host_.emit(shlower::alu<handle>{op, to, handles, first.type()}), to);
    };
    const reuse least = std::min({first.reach(), more.reach()...});
    return least == reuse::none ? make() : reused(key_of(static_cast<unsigned>(op), to, first, more...), least, make);
  }

  template <std::size_t N>
  value across_lanes(alu_op op, type to, std::array<value, N> operands) {
    if constexpr (has_vector_alu<Host>) {
      for (value& operand : operands) operand = repeated(operand, to.lanes);
      return std::apply([&](const auto&... each) { return this->unfolded(op, to, each...); }, operands);
    } else {
      return vector(to.lanes, [&](unsigned i) {
        std::array<value, N> scalars = operands;
        for (value& operand : scalars) operand = lane(operand, i);
        return std::apply([&](const auto&... each) { return this->alu(op, to.scalar(), each...); }, scalars);
      });
    }
  }

  SHLOWER_INLINE static key key_of(unsigned tag, type of, const auto&... operands) {
    key name{tag | type_word(of) << 8};
    std::size_t count = 0;
    const auto add = [&](const value& operand) SHLOWER_INLINE {
      // A literal's width matters to a conversion; the same bits as a host value are something else.
      if (operand.literal()) name[0] |= std::uint64_t{operand.type().bits} << (32 + 8 * count);
      for (std::size_t i = 0; i < value::payload_words; ++i)
        name[1 + count * value::payload_words + i] = operand.payload_[i];
      ++count;
    };
    (add(operands), ...);
    return name;
  }

  SHLOWER_INLINE value reused(const key& name, reuse extent, auto&& make) {
    const value* known = cache_.find(name);
    return known ? *known : remembered(name, extent, make);
  }

  value remembered(const key& name, [[maybe_unused]] reuse extent, auto&& make) {
    const auto make_for = [&](reuse reach) {
      value made = make();
      if (made.form() == value_form::lanes) made = adopt(materialize(made), made.type());
      if (made.form() == value_form::host) made.set_reach(reach);
      return made;
    };
    if constexpr (has_entry_cursor<Host>) {
      if (extent == reuse::function && !in_routine_) {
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
    if (interns_constants<Host> || literal.reach() == reuse::none) return host_.constant(of, literal.payload_[0]);
    const auto make = [&] { return adopt(host_.constant(of, literal.payload_[0]), of); };
    return reused(key_of(constant_tag, of, literal), reuse::function, make).handle();
  }

  handle materialize_lanes(const value& whole) {
    const std::size_t memo = first_lane(whole) + whole.lanes();
    if (!loose_lanes_[memo].literal()) return loose_lanes_[memo].handle();

    const std::size_t first = parts_.size();
    for (unsigned i = 0; i < whole.lanes(); ++i) parts_.push_back(materialize(lane(whole, i)));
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
  enum_set<alu_op> lacking_;
  cache cache_;
  flat_map<routine_key::size, value> routines_;
  std::vector<handle> spare_arguments_;
  std::vector<value> loose_lanes_;
  std::vector<handle> parts_;
  bool at_entry_ = false;
  bool in_routine_ = false;
};

}  // namespace shlower::detail
