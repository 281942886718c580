#include "interpreter.hpp"

namespace ssa {

using namespace shlower;

struct Interpreter::Step {
  Interpreter& on;
  testing::machine& m;
  type of;

  std::uint32_t word(Id value) const { return static_cast<std::uint32_t>(on[value][0]); }
  std::uint64_t scalar(std::optional<Id> value) const { return value ? on[*value][0] : 0; }
  std::uint32_t slot(const resource<Id>& source) const {
    return source.id + static_cast<std::uint32_t>(scalar(source.index));
  }

  lanes& part(const pointer_part<Id>& at) const {
    std::vector<std::uint64_t> path;
    for (const path_step<Id>& step : at.path) path.push_back(step.constant + scalar(step.index));
    return on.local(static_cast<std::uint32_t>(at.pointer), path);
  }

  lanes operator()(const Constant& op) const {
    lanes all{};
    std::fill_n(all.begin(), of.lanes, op.bits);
    return all;
  }

  lanes operator()(const Alu& op) const {
    std::array<lanes, 3> operands;
    std::ranges::transform(op.operands, operands.begin(), [&](Id each) { return on[each]; });
    if (is_optional(op.op)) m.report("the machine has no " + std::string(name_of(op.op)));
    return testing::evaluate(op.op, of, op.source, std::span(operands).first(op.operands.size()));
  }

  lanes operator()(const Vector& op) const {
    lanes all{};
    std::ranges::transform(op.lanes, all.begin(), [&](Id each) { return on[each][0]; });
    return all;
  }

  lanes operator()(const Input& op) const { return on.inputs.at(op.index); }
  lanes operator()(const Copy& op) const { return on[op.value]; }
  lanes operator()(const Lane& op) const { return {on[op.vector][op.index]}; }
  lanes operator()(const Phi& op) const { return on[word(op.branch) != 0 ? op.on_true : op.on_false]; }

  lanes operator()(const If& op) const {
    const std::uint32_t taken = word(op.condition);
    on.run(taken != 0 ? op.on_true : op.on_false);
    return {taken};
  }

  void operator()(const Loop& op) const {
    for (on.assign(op.parameters, op.first);; on.assign(op.parameters, op.next)) {
      on.run(op.body);
      if (word(op.again) == 0 || on.is_discarded) return;
    }
  }

  lanes operator()(const Call& op) const {
    const auto& function = std::get<Function>(on.shader_[op.function].op);
    on.assign(function.parameters, op.arguments);
    on.run(function.body);
    return on[function.result];
  }

  void operator()(const Local& /*op*/) const {}
  lanes operator()(const load_part<Id>& op) const { return part(op.part); }
  void operator()(const store_part<Id>& op) const { part(op.part) = on[op.data]; }
  void operator()(const MaskedStore& op) const {
    for (unsigned i = 0; i < max_lanes; ++i) {
      if ((op.mask >> i & 1) != 0) part({op.local})[i] = on[op.data][i];
    }
  }

  lanes operator()(const load_ubo<Id>& op) const {
    return m.load_ubo(slot(op.buffer), word(op.offset), op.type, op.align);
  }
  lanes operator()(const load_global<Id>& op) const { return m.load(scalar(op.address), op.type, op.align); }
  void operator()(const store_global<Id>& op) const {
    m.store(scalar(op.address), op.type, on[op.data], op.align, op.write_mask);
  }
  lanes operator()(const atomic_global<Id>& op) const {
    return {m.atomic(op.update.op, scalar(op.address), op.type, scalar(op.update.data), scalar(op.update.expected))};
  }

  lanes operator()(const load_texel<Id>& op) const { return m.load_texel(word(op.buffer), word(op.element)); }
  void operator()(const store_texel<Id>& op) const { m.store_texel(word(op.buffer), word(op.element), on[op.data]); }
  lanes operator()(const atomic_texel<Id>& op) const {
    return {m.atomic_texel(op.update.op, word(op.buffer), word(op.element), scalar(op.update.data),
                           scalar(op.update.expected))};
  }

  lanes operator()(const read_ssbo_address<Id>& op) const { return {m.ssbo_address(slot(op.source))}; }
  lanes operator()(const read_ssbo_size<Id>& op) const { return {m.ssbo_size(slot(op.source))}; }
  lanes operator()(const read_image_word<Id>& op) const { return {m.image_word(slot(op.source), op.word)}; }
  lanes operator()(const read_sampler_word<Id>& op) const { return {m.sampler_word(slot(op.source), op.word)}; }
  lanes operator()(const read_texel_buffer<Id>& op) const { return {slot(op.source)}; }

  void operator()(const memory_barrier<Id>& op) const {
    on.barriers.emplace_back(op.memory == barrier_memory::shared ? "shared" : "patch outputs");
  }
  void operator()(const control_barrier<Id>& /*op*/) const { on.barriers.emplace_back("control"); }

  lanes operator()(const shlower::is_helper<Id>& /*op*/) const { return {on.is_helper ? 1U : 0U}; }
  lanes operator()(const read_demoted<Id>& /*op*/) const { return {on.is_demoted_ ? 1U : 0U}; }
  void operator()(const set_demoted<Id>& /*op*/) const { on.is_demoted_ = true; }
  void operator()(const discard_if<Id>& op) const { on.is_discarded = word(op.condition) != 0; }
  void operator()(const leave_shader<Id>& /*op*/) const {}

  void operator()(const auto& /*op*/) const { m.report("an instruction was not lowered"); }
};

void Interpreter::run(const Ids& block) {
  for (const Id each : block) {
    const Step step{*this, memory_, shader_[each].type};
    std::visit(
        [&](const auto& op) {
          if constexpr (std::is_void_v<decltype(step(op))>) {
            step(op);
          } else {
            values_[static_cast<std::uint32_t>(each)] = step(op);
          }
        },
        shader_[each].op);
  }
}

// All at once, since an argument may be one of the parameters.
void Interpreter::assign(const Ids& parameters, const Ids& arguments) {
  std::vector<lanes> taken(arguments.size());
  std::ranges::transform(arguments, taken.begin(), [&](Id each) { return (*this)[each]; });
  for (std::size_t i = 0; i < taken.size(); ++i) values_[static_cast<std::uint32_t>(parameters[i])] = taken[i];
}

}  // namespace ssa
