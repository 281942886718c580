// Passes, fused at compile time. An op goes to the first stage that has a rule for it, what that
// rule emits goes to the stages after it, and what no stage takes goes to the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shlower/core/builder.hpp"
#include "shlower/core/convert.hpp"
#include "shlower/core/plan.hpp"
#include "shlower/core/survey_builder.hpp"

namespace shlower {

struct trace_event {
  std::string_view instruction;  // the one being rewritten
  std::string_view stage;        // a pass's name, or "host"
  std::string_view op;           // what the stage was given
  unsigned depth;                // 0 for the instruction's own op, 1 for what its rule emitted, and so on
};

using trace_hook = std::function<void(const trace_event&)>;

namespace detail {

// What a rule knows as `b`.
template <class Pipeline, std::size_t Stage>
class rule_builder {
  using base = typename Pipeline::builder_type;

 public:
  using value = typename base::value;
  static constexpr bool has_poison = base::has_poison;
  static constexpr bool can_branch = has_branches<typename base::host_type>;
  static constexpr bool can_call = has_functions<typename base::host_type>;
  static constexpr bool can_loop = has_loops<typename base::host_type>;

  explicit rule_builder(Pipeline& pipeline) : pipeline_(pipeline) {}

  template <class Op>
  typename Op::result emit(const Op& op) {
    const auto send = [&] { return pipeline_.template send<Pipeline::template first_from<Stage + 1, Op>()>(op); };
    if constexpr (descriptor_read<Op>) {
      return core().read_once(op, Stage, send);
    } else {
      return send();
    }
  }

  // For a value that is the same throughout a shader, and that `key` names as a descriptor read would.
  value once(const descriptor_read auto& key, auto&& make) { return core().read_once(key, Stage, make); }

  const pipeline_facts& facts() const { return pipeline_.facts(); }

  // Whether a later stage or the host would take the op.
  template <class Op>
  bool can_emit(const Op& op) const {
    return emits<typename base::host_type, rebind_t<Op, typename base::handle>> ||
           pipeline_.template claims<Stage + 1>(op);
  }

  // Refuses the shader, and gives a stand-in for the rule to return. Whether a rule refuses must not
  // depend on what folds, since only the survey can refuse.
  value refuse([[maybe_unused]] const refusal& why, type of = u32) {
    if constexpr (base::is_survey) core().refuse(why);
    return constant(of.scalar(), 0);
  }

  value constant(type of, std::uint64_t bits) { return core().constant(of, bits); }
  value vector(unsigned lanes, auto&& make_lane) { return core().vector(lanes, make_lane); }
  value aggregate(const layout& shape, auto&& make_part) { return core().aggregate(shape, make_part); }
  value part(const value& whole, const layout& shape, std::uint32_t index) { return core().part(whole, shape, index); }
  value frozen(const value& operand) { return core().frozen(operand); }
  value share(const value& operand) { return core().share(operand); }
  value unshare(const value& operand) { return core().unshare(operand); }

  auto branch(const value& condition, auto&& if_true, auto&& if_false) {
    return core().branch(condition, if_true, if_false);
  }
  void when(const value& condition, auto&& action) {
    branch(condition, action, [] {});
  }

  // Runs `body(state)` on an array of values at least once. It updates them, and says whether to go on.
  template <std::size_t N>
  std::array<value, N> repeat(const std::array<value, N>& state, auto&& body) {
    return core().repeat(state, body);
  }

  // Runs `body(index)` for each index below `count`.
  void loop(const value& count, auto&& body) {
    when(is_nonzero(count), [&] {
      repeat(std::array{constant(u32, 0)}, [&](auto& index) {
        body(index[0]);
        index[0] = index[0] + 1;
        return index[0] < count;
      });
    });
  }

  // `total = step(index, total)` for each index below `count`, which is from 1 to `most`. On a host
  // with neither loops nor branches all `most` steps are computed, so each must be harmless.
  value accumulate(const value& count, unsigned most, value total, auto&& step) {
    if (count.literal() == 1U) return step(constant(u32, 0), total);
    if constexpr (can_loop) {
      return repeat(std::array{constant(u32, 0), total}, [&](auto& state) {
        state[1] = step(state[0], state[1]);
        state[0] = state[0] + 1;
        return state[0] < count;
      })[1];
    } else {
      for (unsigned i = 0; i < most; ++i) {
        const value is_due = i == 0 ? constant(boolean, 1) : count > i;
        total = choose(
            is_due, [&] { return step(constant(u32, i), total); }, [&] { return total; });
      }
      return total;
    }
  }

  // Shares what `body` emits among the calls with an equal key, if the host has functions.
  value routine(routine_key key, const routine_operands<value>& operands, type result, auto&& body) {
    key.add(static_cast<std::uint32_t>(operands.presence()));
    key.add(static_cast<std::uint32_t>(operands.presence() >> 32));
    key.add_bytes(Stage, result.kind, result.bits, result.lanes);
    return core().call(key, operands, result, body);
  }

  // Like `branch`, for sides that are harmless to compute when they are not wanted.
  value choose(const value& condition, auto&& if_true, auto&& if_false) {
    if constexpr (can_branch)
      return branch(condition, if_true, if_false);
    else
      return either(condition, if_true, if_false);
  }

 private:
  base& core() { return pipeline_.builder(); }

  Pipeline& pipeline_;
};

// `Stages` is a tuple of optional stages, which ends with `legalize`.
template <class Builder, class Stages>
class pipeline {
  static constexpr std::size_t stage_count = std::tuple_size_v<Stages>;
  using handle = typename Builder::handle;

  template <std::size_t Stage>
  using stage_t = typename std::tuple_element_t<Stage, Stages>::value_type;

  template <std::size_t Stage, class Op>
  static constexpr bool has_rule = requires(stage_t<Stage>& stage, rule_builder<pipeline, Stage>& b,
                                            const rebind_t<Op, typename Builder::value>& op) {
    stage.rewrite(b, op);
  };

  template <std::size_t Stage, class Op>
  static constexpr bool amends = requires(stage_t<Stage>& stage, const rebind_t<Op, typename Builder::value>& op) {
    stage.amend(op);
  };

 public:
  using builder_type = Builder;

  pipeline(Builder& b, Stages& stages, const pipeline_facts& facts)
      : b_(b), facts_(facts), stages_(stages), lifter_(b), materializer_(b) {}

  Builder& builder() { return b_; }
  const pipeline_facts& facts() const { return facts_; }

  // In the survey: which stages have had a rule run.
  const std::array<bool, stage_count>& has_run() const { return has_run_; }

  void trace(const trace_hook& hook, std::string_view instruction) {
    hook_ = &hook;
    instruction_ = instruction;
  }

  // The first stage from this one on that may look at such an op. No code is made for those before it.
  template <std::size_t Stage, class Op>
  static consteval std::size_t first_from() {
    if constexpr (Stage < stage_count) {
      if constexpr (!has_rule<Stage, Op> && !amends<Stage, Op>) return first_from<Stage + 1, Op>();
    }
    return Stage;
  }

  // Whether a pass, from `Stage` on, would rewrite the op.
  template <std::size_t Stage = 0, class Op>
  bool claims([[maybe_unused]] const Op& op) const {
    constexpr std::size_t first = first_from<Stage, Op>();
    if constexpr (first + 1 >= stage_count) {
      return false;
    } else {
      return matches<first>(op) || claims<first + 1>(op);
    }
  }

  // Whether any pass has a rule for such ops. No code is made for the others.
  template <class Op>
  static constexpr bool handles = []<std::size_t... Stage>(std::index_sequence<Stage...>) {
    return (has_rule<Stage, Op> || ...);
  }
  (std::make_index_sequence<stage_count - 1>{});

  // Takes an op over host values.
  template <class Op>
  auto run(const Op& op) {
    return send<first_from<0, Op>()>(op.convert(lifter_));
  }

  template <std::size_t Stage, class Op>
  typename Op::result send(const Op& op) {
    if constexpr (Stage == stage_count) {
      return leave(op);
    } else {
      auto& stage = std::get<Stage>(stages_);
      if constexpr (has_rule<Stage, Op>) {
        if (matches<Stage>(op)) {
          if constexpr (Builder::is_survey) has_run_[Stage] = true;
          const trace_level level(*this, stage_name<Stage>(), Op::name);
          rule_builder<pipeline, Stage> b(*this);
          return stage->rewrite(b, op);
        }
      }
      // A stage can adjust an op that passes by, without being a reason to rewrite its instruction.
      constexpr std::size_t next = first_from<Stage + 1, Op>();
      if constexpr (amends<Stage, Op>) {
        if (stage) return send<next>(stage->amend(op));
      }
      return send<next>(op);
    }
  }

 private:
  class trace_level {
   public:
    trace_level(pipeline& owner, std::string_view stage, std::string_view op) : owner_(owner) {
      if (!Builder::is_survey && owner.hook_) (*owner.hook_)({owner.instruction_, stage, op, owner.depth_++});
    }
    trace_level(const trace_level&) = delete;
    trace_level& operator=(const trace_level&) = delete;
    ~trace_level() {
      if (!Builder::is_survey && owner_.hook_) --owner_.depth_;
    }

   private:
    pipeline& owner_;
  };

  template <std::size_t Stage>
  static constexpr std::string_view stage_name() {
    if constexpr (requires { stage_t<Stage>::name; }) return stage_t<Stage>::name;
    return "unnamed pass";
  }

  template <std::size_t Stage, class Op>
  bool matches([[maybe_unused]] const Op& op) const {
    const auto& stage = std::get<Stage>(stages_);
    if constexpr (!has_rule<Stage, Op>) {
      return false;
    } else if constexpr (requires { stage->matches(op); }) {
      return stage && stage->matches(op);
    } else {
      return stage.has_value();
    }
  }

  // Such a stage lets no op of its own pass, so this one was emitted after it.
  template <class Op, std::size_t... Stage>
  bool comes_too_late(const Op& op, std::index_sequence<Stage...> /*all*/) const {
    constexpr bool is_stranded = !emits<typename Builder::host_type, rebind_t<Op, handle>>;
    return (
        (Stage + 1 < stage_count && (is_stranded || requires { stage_t<Stage>::leaves_none; }) && matches<Stage>(op)) ||
        ...);
  }

  template <class Op>
  typename Op::result leave([[maybe_unused]] const Op& op) {
    using host_op = rebind_t<Op, handle>;
    if constexpr (Builder::is_survey) {
      if (comes_too_late(op, std::make_index_sequence<stage_count>{})) {
        b_.refuse({error_code::missing_pass, "a pass emits " + std::string(Op::name) + " after the pass that lowers it",
                   "give the passes in the order of the manual"});
      } else {
        b_.template require<host_op>();
      }
      b_.count_op();
      if constexpr (yields_value<Op>) return b_.placeholder(result_type(op));
    } else if constexpr (!emits<typename Builder::host_type, host_op>) {
      if constexpr (yields_value<Op>) return b_.constant(u32, 0);  // not reached: the survey refuses
    } else {
      const trace_level level(*this, "host", Op::name);
      if constexpr (yields_value<Op>) {
        return b_.adopt(b_.host().emit(op.convert(materializer_)), result_type(op));
      } else {
        b_.host().emit(op.convert(materializer_));
      }
    }
  }

  Builder& b_;
  const pipeline_facts& facts_;
  Stages& stages_;
  lifter<Builder> lifter_;
  materializer<Builder> materializer_;
  const trace_hook* hook_ = nullptr;
  std::string_view instruction_;
  unsigned depth_ = 0;
  std::array<bool, stage_count> has_run_{};
};

}  // namespace detail
}  // namespace shlower
