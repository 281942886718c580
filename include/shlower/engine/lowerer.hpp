// `lowerer` runs passes over one shader after another, and `lower` over one.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "shlower/engine/legalize.hpp"
#include "shlower/engine/lowering.hpp"

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/engine/pipeline.hpp"
#endif

namespace shlower {

// A lowerer that holds more than this after a run starts afresh.
inline constexpr std::size_t lowerer_memory_limit = std::size_t{16} << 20;

namespace detail {

// A pass that keeps state during a run has `start`, which makes the stage that holds it.
template <class Pass, class Host>
auto start_stage(const std::optional<Pass>& chosen, planner<Host>& plan) {
  if constexpr (requires { chosen->start(plan); }) {
    return chosen ? std::optional(chosen->start(plan)) : std::nullopt;
  } else {
    return chosen;
  }
}

template <class Pass, class Host>
auto start_stage(const Pass& chosen, planner<Host>& plan) {
  if constexpr (requires { chosen.start(plan); }) {
    return std::optional(chosen.start(plan));
  } else {
    return std::optional(chosen);
  }
}

template <class Host>
void note_facts([[maybe_unused]] Host& host, pipeline_facts& facts) {
  facts.texels_are_typed = offers<Host>(capability::typed_texels);
  if constexpr (offers<Host>(capability::access_limits)) {
    for (std::size_t space = 0; space < memory_space_count; ++space)
      facts.limits[space] = host.limits(static_cast<memory_space>(space));
  }
}

}  // namespace detail

// Runs the passes, in this order, in one walk over each shader that it is called with. It keeps what the
// rules emitted for each shape of access, so that they seldom run again; its output does not depend on
// what it lowered before. One lowerer serves one thread.
template <class... Passes>
class lowerer {
  static constexpr bool are_passes = (pass<Passes> && ...);
  static_assert(are_passes,
                "shlower: a pass is a struct with a `rewrite(builder&, op)` for at least one op, or with a `start`");

 public:
  explicit lowerer(const Passes&... passes) : passes_(passes...) {}

  // Tells `trace` of each op that a stage or the host is given.
  template <class Shader>
  result operator()(Shader& shader, const trace_hook& trace = {}) {
    if constexpr (are_passes && check_traits<Shader>()) {
      ir_traits<Shader> host(shader);
      return run(host, trace);
    } else {
      return {};
    }
  }

  // What it holds on to, but for a constant amount.
  std::size_t kept_bytes() const { return kept_bytes_; }

 private:
  template <class Host>
  result run(Host& host, const trace_hook& trace) {
    detail::report<Host> problems(host);
    const auto refuse = [&](const refusal& why) { problems.add(why); };
    if constexpr (offers<Host>(capability::input_checks)) {
      host.check(refuse);
      if (!problems.empty()) return {.diagnostics = problems.take()};
    }
    resources_.clear();
    if constexpr (offers<Host>(capability::declarations))
      host.for_each_resource([&](const resource_declaration& found) { resources_.push_back(found); });

    planner<Host> plan(host, {resources_, refuse});
    detail::note_facts(host, plan.facts);
    auto stages = std::apply(
        [&](const auto&... each) {
          return std::tuple{detail::start_stage(each, plan)..., std::optional(detail::legalize::for_host<Host>())};
        },
        passes_);
    if (!problems.empty()) return {.diagnostics = problems.take()};

    using state = detail::kept_state<Host>;
    const void* host_type = &detail::host_table_of<Host>;
    if (!kept_ || host_type != host_type_ || !static_cast<state*>(kept_.get())->suits(host, plan.facts)) {
      kept_ = {new state(plan.facts), [](void* old) { delete static_cast<state*>(old); }};
      host_type_ = host_type;
    }
    auto& kept = *static_cast<state*>(kept_.get());
    result done = detail::lowering(host, stages, plan, problems, kept).run(trace);
    kept_bytes_ = kept.bytes() + resources_.capacity() * sizeof(resource_declaration);
    if (kept_bytes_ > lowerer_memory_limit) forget();
    return done;
  }

  void forget() {
    kept_.reset();
    resources_ = std::vector<resource_declaration>();
    kept_bytes_ = 0;
  }

  std::tuple<Passes...> passes_;
  std::vector<resource_declaration> resources_;
  std::unique_ptr<void, void (*)(void*)> kept_{nullptr, nullptr};
  const void* host_type_ = nullptr;
  std::size_t kept_bytes_ = 0;
};

// A lowerer that is used once.
template <class Shader, class... Passes>
result lower(Shader& shader, const Passes&... passes) {
  return lowerer<Passes...>(passes...)(shader);
}

template <class Shader, class... Passes>
result lower_traced(Shader& shader, const trace_hook& trace, const Passes&... passes) {
  return lowerer<Passes...>(passes...)(shader, trace);
}

}  // namespace shlower
