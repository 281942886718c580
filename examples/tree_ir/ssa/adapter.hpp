// The adapter for the SSA IR. Its instructions are shlower's ops already, so most pass straight through.
#pragma once

#include <map>
#include <span>
#include <utility>

#include "ir.hpp"

template <>
struct shlower::ir_traits<ssa::Shader> {
  using instruction = ssa::Id;
  using value = ssa::Id;
  static constexpr capability_set capabilities{capability::branches, capability::loops, capability::functions,
                                               capability::vector_alu};

  explicit ir_traits(ssa::Shader& shader) : s_(shader) {}

  void for_each_instruction(auto&& visit) {
    for_each_block(s_.body, [&](const ssa::Ids& block) { std::ranges::for_each(block, visit); });
  }

  void decode(instruction at, auto&& found) const {
    std::visit(
        [&]<class Op>(const Op& op) {
          if constexpr (ssa::FrontEndOps::has<Op> || ssa::List<is_helper, leave_shader>::has<Op>) found(op);
        },
        s_[at].op);
  }

  std::optional<std::uint64_t> as_constant(value v) const {
    const auto* constant = std::get_if<ssa::Constant>(&s_[v].op);
    return constant ? std::optional(constant->bits) : std::nullopt;
  }

  static std::optional<declared_block> find_default_block() { return declared_block{}; }
  static std::uint32_t declare(const default_block& /*block*/) { return 0; }
  static void declare(const demoted_flag& /*flag*/) {}

  void insert_before(instruction at) { open_.assign(1, {at, &added_[at]}); }

  value constant(type of, std::uint64_t bits) { return add(ssa::Constant{bits}, of); }
  value emit(const alu<value>& op) { return add(ssa::Alu{op.op, op.source, ids(op.operands)}, op.type); }
  value emit(const compose_vector<value>& op) { return add(ssa::Vector{ids(op.lanes)}, op.type); }
  value emit(const extract_lane<value>& op) { return add(ssa::Lane{op.vector, op.lane}, op.type); }

  template <class Op>
  requires ssa::MachineOps::has<Op>
  typename Op::result emit(Op op) {
    if constexpr (requires { op.part; }) op.part.path = s_.paths.emplace_back(op.part.path.begin(), op.part.path.end());
    return static_cast<typename Op::result>(add(op, opaque));
  }

  void begin_if(value condition) {
    const value branch = add(ssa::If{condition}, opaque);
    open_.push_back({branch, &get<ssa::If>(branch).on_true});
  }
  void begin_else() { open_.back().block = &get<ssa::If>(open_.back().owner).on_false; }
  void end_if() { closed_ = close(); }
  value phi(type of, value if_true, value if_false) { return add(ssa::Phi{closed_, if_true, if_false}, of); }

  void begin_loop(std::span<const type> types, std::span<value> carried) {
    const value loop = add(ssa::Loop{.first = ids(carried)}, opaque);
    get<ssa::Loop>(loop).parameters = parameters(types, carried);
    open_.push_back({loop, &get<ssa::Loop>(loop).body});
  }
  void end_loop(std::span<const value> next, value again) {
    auto& loop = get<ssa::Loop>(close());
    loop.next = ids(next);
    loop.again = again;
  }

  void begin_function(std::span<const type> types, std::span<value> operands, type result) {
    const value function = s_.make(ssa::Function{parameters(types, operands)}, result);
    open_.push_back({function, &get<ssa::Function>(function).body});
  }
  value end_function(value result) {
    get<ssa::Function>(open_.back().owner).result = result;
    return close();
  }
  value call(value function, std::span<const value> arguments, type result) {
    return add(ssa::Call{function, ids(arguments)}, result);
  }

  // The old instruction keeps its id, so no use of it has to change.
  void replace(instruction at, value with) { replaced_.emplace_back(at, with); }
  static void remove(instruction /*at*/) {}

  void finish() {
    for (const auto& [at, with] : replaced_) {
      s_[at].op = ssa::Copy{with};
      added_[at].push_back(at);
    }
    for_each_block(s_.body, [&](ssa::Ids& block) {
      for (const value each : std::exchange(block, {})) {
        const auto found = added_.find(each);
        const ssa::Ids instead = found != added_.end() ? found->second : ssa::Ids{each};
        block.insert(block.end(), instead.begin(), instead.end());
      }
    });
  }

 private:
  struct open_block {
    value owner;
    ssa::Ids* block;
  };

  static ssa::Ids ids(std::span<const value> all) { return {all.begin(), all.end()}; }

  template <class Op>
  Op& get(value id) {
    return std::get<Op>(s_[id].op);
  }

  value add(const ssa::Op& op, type of) { return open_.back().block->emplace_back(s_.make(op, of)); }

  value close() {
    const value owner = open_.back().owner;
    open_.pop_back();
    return owner;
  }

  ssa::Ids parameters(std::span<const type> types, std::span<value> out) {
    std::ranges::transform(types, out.begin(), [&](type of) { return s_.make(ssa::Parameter{}, of); });
    return ids(out);
  }

  // Inner blocks come first. No op takes another's result before `finish`, so any order would do.
  void for_each_block(ssa::Ids& block, auto&& visit) {
    for (const value each : block) {
      if (auto* loop = std::get_if<ssa::Loop>(&s_[each].op)) for_each_block(loop->body, visit);
      if (auto* branch = std::get_if<ssa::If>(&s_[each].op)) {
        for_each_block(branch->on_true, visit);
        for_each_block(branch->on_false, visit);
      }
    }
    visit(block);
  }

  ssa::Shader& s_;
  std::map<value, ssa::Ids> added_;
  std::vector<std::pair<value, value>> replaced_;
  std::vector<open_block> open_;
  value closed_{};
};
static_assert(shlower::check_traits<ssa::Shader>());
