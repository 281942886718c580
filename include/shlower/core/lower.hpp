// `lower`: survey, plan, rewrite. Only the last changes the shader, and it cannot fail.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "shlower/core/legalize.hpp"
#include "shlower/core/pipeline.hpp"
#include "shlower/core/plan.hpp"

namespace shlower {

// The pass if `wanted`, else nothing: a choice made at run time.
template <class Pass>
std::optional<Pass> when(bool wanted, const Pass& pass) {
  return wanted ? std::optional(pass) : std::nullopt;
}

// How many loads, stores and other ops, arithmetic aside, a run may emit.
inline constexpr std::uint64_t growth_allowance = 1 << 18;
inline constexpr std::uint64_t growth_per_instruction = 64;

namespace detail {

// A pass that keeps state during a run has `start`, which makes the stage that holds it.
template <class Pass, class Host>
auto start_stage(const std::optional<Pass>& pass, planner<Host>& plan) {
  if constexpr (requires { pass->start(plan); }) {
    return pass ? std::optional(pass->start(plan)) : std::nullopt;
  } else {
    return pass;
  }
}

template <class Pass, class Host>
auto start_stage(const Pass& pass, planner<Host>& plan) {
  return start_stage(std::optional(pass), plan);
}

template <class Host, class Stages>
class lowering {
 public:
  lowering(Host& host, Stages& stages, planner<Host>& plan, report<Host>& problems)
      : host_(host), stages_(stages), plan_(plan), problems_(problems) {}

  result run(const trace_hook& trace) {
    survey();
    plan();
    if (!problems_.empty()) return {.diagnostics = problems_.take()};
    if (is_lowered_already()) return {};

    result done;
    done.changed = declare();
    done.rewritten = rewrite(trace);
    done.changed = done.changed || done.rewritten != 0;
    if (done.changed) finish();
    return problems_.empty() ? done : result{.diagnostics = problems_.take()};
  }

 private:
  struct task {
    SHLOWER_INLINE task(site<Host> its_site, scope its_scope) : at(its_site), where(its_scope) {}

    site<Host> at;
    scope where;
  };

  using survey_pipeline = pipeline<survey_builder<Host>, Stages>;

  template <class Op>
  static constexpr bool handles = [] {
    if constexpr (!std::is_same_v<Op, escape>) return survey_pipeline::template handles<Op>;
    return false;
  }();

  void for_each_stage(auto&& action) {
    std::apply([&](auto&... stage) { ((stage ? action(stage) : void()), ...); }, stages_);
  }

  void survey() {
    survey_builder<Host> b(problems_);
    survey_pipeline rules(b, stages_, plan_.facts);
    std::size_t position = 0;
    const auto is_too_large = [&] { return b.ops() > growth_allowance + growth_per_instruction * tasks_.size(); };
    host_.for_each_instruction([&](instruction_t<Host> instruction) {
      if (is_too_large()) return;
      const site<Host> at{instruction, position++};
      host_.decode(instruction, [&]<class Op>(const Op& op) {
        if constexpr (std::is_same_v<Op, escape>) {
          escapes_.emplace_back(at, op);
        } else if constexpr (handles<Op>) {
          if (!rules.claims(op)) return;
          problems_.move_to(&at);
          rules.run(op);
          problems_.move_to(nullptr);
          tasks_.emplace_back(at, scope_of(at));
        }
      });
    });
    has_run_ = rules.has_run();
    if (!is_too_large()) return;
    problems_.add({error_code::limit_exceeded,
                   "the shader would grow by more than 262144 accesses, and 64 for each that it has",
                   "access large structs in parts"});
  }

  scope scope_of(const site<Host>& at) {
    if constexpr (has_scopes<Host>) {
      return host_.scope_of(at.instruction);
    } else {
      return {.function = static_cast<std::uint32_t>(at.position)};
    }
  }

  void plan() {
    for_each_stage([&](auto& stage) {
      if constexpr (requires { stage->plan(plan_); }) {
        if (stage->plan(plan_) == participation::withdraw) stage.reset();
      }
    });
    for (const auto& [at, use] : escapes_) {
      if (plan_.form_of(use.resource.kind) == representation::unchanged) continue;
      problems_.move_to(&at);
      problems_.add({error_code::unknown_use, use.reason, use.remedy, use.resource});
    }
    problems_.move_to(nullptr);
  }

  // A host whose lowered form is again a path would otherwise be rewritten on every run.
  bool is_lowered_already() {
    if constexpr (requires { host_.is_represented(resource_kind::ssbo, representation::bytes); }) {
      bool is_done = true;
      std::size_t index = 0;
      const auto check = [&](auto& stage) {
        const bool has_work = has_run_[index++] || requires { stage->declare(host_); };
        is_done = is_done && !(stage && has_work && !requires { stage->only_changes_form; });
      };
      std::apply([&](auto&... stage) { (check(stage), ...); }, stages_);
      for (index = 0; is_done && index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        is_done = plan_.form_of(kind) == representation::unchanged || host_.is_represented(kind, plan_.form_of(kind));
      }
      return is_done;
    }
    return false;
  }

  // Returns whether any declaration changed.
  bool declare() {
    bool changed = false;
    if constexpr (changes_declarations<Host>) {
      for (std::size_t index = 0; index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        if (plan_.form_of(kind) != representation::unchanged) changed |= host_.represent(kind, plan_.form_of(kind));
      }
    }
    for_each_stage([&](auto& stage) {
      if constexpr (requires { stage->declare(host_); }) {
        stage->declare(host_);
        changed = true;
      }
    });
    return changed;
  }

  std::size_t rewrite(const trace_hook& trace) {
    builder<Host> b(host_, plan_.facts.lacking_alu);
    pipeline<builder<Host>, Stages> rules(b, stages_, plan_.facts);
    std::size_t rewritten = 0;
    std::string text;
    for (const task& next : tasks_) {
      host_.decode(next.at.instruction, [&]<class Op>([[maybe_unused]] const Op& op) {
        if constexpr (handles<Op>) {
          if (!rules.claims(op)) return;  // its stage has withdrawn
          if (trace) rules.trace(trace, text = describe(host_, next.at));
          b.begin_instruction(next.where);
          replace(rules, next.at.instruction, op);
          ++rewritten;
        }
      });
    }
    return rewritten;
  }

  // A host that has worked on a copy can still refuse.
  void finish() {
    if constexpr (std::is_void_v<decltype(host_.finish())>) {
      host_.finish();
    } else if (const std::optional<refusal> why = host_.finish()) {
      problems_.add(*why);
    }
  }

  template <class Op>
  void replace(auto& rules, instruction_t<Host> instruction, const Op& op) {
    host_.insert_before(instruction);
    if constexpr (yields_value<Op>) {
      host_.replace(instruction, rules.builder().materialize(rules.run(op)));
    } else {
      rules.run(op);
      host_.remove(instruction);
    }
  }

  Host& host_;
  Stages& stages_;
  planner<Host>& plan_;
  report<Host>& problems_;
  std::array<bool, std::tuple_size_v<Stages>> has_run_{};
  std::vector<task> tasks_;
  std::vector<std::pair<site<Host>, escape>> escapes_;
};

}  // namespace detail

// As `lower`, and tells `trace` of each op that a stage or the host is given.
template <class Shader, class... Passes>
result lower_traced(Shader& shader, const trace_hook& trace, const Passes&... passes) {
  if constexpr (!check_traits<Shader>()) {
    return {};
  } else {
    using host_type = ir_traits<Shader>;
    host_type host(shader);
    detail::report<host_type> problems(host);
    if constexpr (checks_input<host_type>) {
      host.check([&](const refusal& why) { problems.add(why); });
      if (!problems.empty()) return {.diagnostics = problems.take()};
    }

    std::vector<resource_declaration> resources;
    if constexpr (lists_resources<host_type>) {
      host.for_each_resource([&](const resource_declaration& found) { resources.push_back(found); });
    }
    planner<host_type> plan(host, resources, problems);
    std::tuple stages{detail::start_stage(passes, plan)..., std::optional(detail::legalize<host_type>(host))};
    if (!problems.empty()) return {.diagnostics = problems.take()};
    return detail::lowering(host, stages, plan, problems).run(trace);
  }
}

// Runs the passes, in this order, in one walk over the shader.
template <class Shader, class... Passes>
result lower(Shader& shader, const Passes&... passes) {
  return lower_traced(shader, {}, passes...);
}

}  // namespace shlower
