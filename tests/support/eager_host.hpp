// A host with no IR: its shader is a list of ops, and it executes what the passes emit at once.
// It checks each operand's type and visibility, and keeps the ops for tests to look at.
#pragma once

#include <algorithm>
#include <bit>
#include <list>
#include <map>
#include <optional>
#include <shlower/shlower.hpp>
#include <shlower/testing/machine.hpp>
#include <string>
#include <variant>
#include <vector>

namespace test {

using namespace shlower;
using testing::lanes;

enum class ref : std::uint32_t {};

using source_op = std::variant<load_reference<ref>, store_reference<ref>, atomic_reference<ref>, array_length<ref>,
                               copy_reference<ref>, load_uniform<ref>, load_ubo<ref>, load_ubo_row<ref>, ubo_size<ref>,
                               load_ssbo<ref>, store_ssbo<ref>, atomic_ssbo<ref>, ssbo_size<ref>, load_image<ref>,
                               store_image<ref>, sample_image<ref>, query_image<ref>, tile_ssbo<ref>, escape>;

struct eager_value {
  type of = opaque;
  lanes bits{};
  std::vector<ref> parts{};
  bool is_constant = false;
  std::optional<sum<ref>> terms{};
  std::uint32_t branch = 0;  // the one that it was emitted in
  scope where{};
};

struct emitted_op {
  std::string_view name;
  type of = opaque;
  alignment align{};
  memory_access access{};
  std::uint32_t slot = 0;
  std::uint32_t offset = 0;
  std::uint32_t range_start = 0;
  std::uint32_t range_size = 0;
  bool at_entry = false;
};

struct eager_shader {
  struct instruction {
    source_op op;
    scope where;
    ref result;
    bool is_rewritten = false;
  };

  testing::machine machine;
  layout_pool layouts;
  std::vector<resource_declaration> resources;
  std::optional<declared_block> default_block;
  std::vector<uniform_placement> placements;
  std::vector<std::uint32_t> initial;
  unsigned declarations = 0;
  unsigned shifts = 0;
  std::vector<instruction> code;
  std::vector<emitted_op> emitted;
  std::vector<eager_value> values;
  std::map<std::vector<std::uint32_t>, lanes> local;  // the one variable that copies go to and from
  std::list<std::vector<path_step<ref>>> paths;
  access_limits limits{.lanes = 1};  // of a bare shader
  scope next_scope{0, 1, 1};

  ref make(eager_value value) {
    values.push_back(std::move(value));
    return ref{static_cast<std::uint32_t>(values.size() - 1)};
  }
  eager_value& operator[](ref value) { return values[static_cast<std::uint32_t>(value)]; }

  ref input(type of, const lanes& bits) { return make({of, bits}); }
  ref input(std::uint32_t word) { return input(u32, {word}); }
  ref literal(std::uint32_t word) { return make({.of = u32, .bits = {word}, .is_constant = true}); }

  // Its result is there once the shader is lowered.
  ref add(const source_op& op) {
    return code.emplace_back(instruction{op, next_scope, make({.where = next_scope})}).result;
  }

  reference<ref> place(resource_kind kind, const layout& root, std::vector<path_step<ref>> path, std::uint32_t id = 0) {
    return {kind, {id}, &root, paths.emplace_back(std::move(path))};
  }

  // All scalars of a value, through any nesting.
  std::vector<std::uint32_t> words(ref value) {
    const eager_value whole = (*this)[value];
    std::vector<std::uint32_t> all;
    for (const ref part : whole.parts) std::ranges::copy(words(part), std::back_inserter(all));
    for (unsigned i = 0; whole.parts.empty() && i < whole.of.lanes; ++i)
      all.push_back(static_cast<std::uint32_t>(whole.bits[i]));
    return all;
  }

  std::vector<emitted_op> all(std::string_view name) const {
    std::vector<emitted_op> found;
    std::ranges::copy_if(emitted, std::back_inserter(found), [&](const emitted_op& op) { return op.name == name; });
    return found;
  }
  std::size_t count(std::string_view name) const { return all(name).size(); }
};

// Has every optional capability.
struct rich_shader : eager_shader {};
// Has none: no branches, no vector arithmetic or vector accesses, no scopes, and UBOs only by row.
struct bare_shader : eager_shader {};

template <bool Rich>
class eager_traits {
 public:
  using instruction = eager_shader::instruction*;
  using value = ref;

  static constexpr capability_set capabilities =
      Rich ? capability_set{capability::branches,      capability::vector_alu,   capability::native_alu,
                            capability::scopes,        capability::entry_cursor, capability::sums,
                            capability::numbered_ubos, capability::declarations}
           : capability_set{capability::access_limits, capability::numbered_ubos, capability::declarations};
  static constexpr bool supports(alu_op op, type /*of*/) requires Rich { return op <= alu_op::offset_address; }
  access_limits limits(memory_space /*space*/) const requires(!Rich) { return s_.limits; }

  explicit eager_traits(eager_shader& shader) : s_(shader), m_(shader.machine) {}

  void for_each_resource(auto&& found) { std::ranges::for_each(s_.resources, found); }
  void for_each_instruction(auto&& visit) {
    for (auto& each : s_.code) {
      if (!each.is_rewritten) visit(&each);
    }
  }
  static void decode(instruction at, auto&& found) { std::visit(found, at->op); }
  std::optional<std::uint64_t> as_constant(ref v) {
    return s_[v].is_constant ? std::optional(s_[v].bits[0]) : std::nullopt;
  }
  std::optional<sum<ref>> as_sum(ref v) requires Rich { return s_[v].terms; }
  static scope scope_of(instruction at) requires Rich { return at->where; }

  std::optional<declared_block> find_default_block() const { return s_.default_block; }
  void shift_ubos() {
    ++s_.shifts;
    std::map<std::uint32_t, testing::bytes> shifted;
    for (auto& [slot, content] : m_.ubos) shifted[slot + 1] = content;  // so slot -1 holds the default block
    m_.ubos = shifted;
  }
  std::uint32_t declare(const default_block& block) {
    s_.declarations += block.existing ? 0U : 1U;
    s_.default_block = {0, block.size};
    s_.placements.assign(block.members.begin(), block.members.end());
    s_.initial.assign(block.initial.begin(), block.initial.end());
    return 0;
  }

  void insert_before(instruction at) { here_ = at->where; }
  void at_entry(auto&& write) requires Rich {
    const scope here = std::exchange(here_, {here_.function});
    const std::vector<branch> branches = std::exchange(branches_, {});
    write();
    branches_ = branches;
    here_ = here;
  }

  void begin_if(ref condition) requires Rich {
    branches_.push_back({++branch_count_, use(condition, boolean)[0] != 0});
  }
  void begin_else() { branches_.back() = {++branch_count_, !branches_.back().is_taken}; }
  void end_if() {
    took_else_ = branches_.back().is_taken;
    branches_.pop_back();
  }
  ref phi(type of, ref if_true, ref if_false) { return make({"phi", of}, s_[took_else_ ? if_false : if_true].bits); }

  ref constant(type of, std::uint64_t bits) {
    if (!Rich && of.lanes > 1) m_.report("a vector constant");
    lanes all{};
    std::fill_n(all.begin(), of.lanes, bits);
    return make({"constant", of}, all);
  }

  ref emit(const alu<ref>& op) {
    if (!Rich && (is_optional(op.op) || (op.type.lanes > 1 && op.op != alu_op::bitcast)))
      m_.report("an ALU op that the host lacks");
    std::vector<lanes> operands;
    for (std::size_t i = 0; i < op.operands.size(); ++i) operands.push_back(use(op.operands[i], operand_type(op, i)));
    s_.emitted.push_back({"alu"});
    return make({name_of(op.op), op.type}, testing::evaluate(op.op, op.type, op.source, operands));
  }
  ref emit(const compose_vector<ref>& op) {
    lanes all{};
    std::ranges::transform(op.lanes, all.begin(), [&](ref each) { return use(each, op.type.scalar())[0]; });
    return make({op.name, op.type}, all);
  }
  ref emit(const extract_lane<ref>& op) { return make({op.name, op.type}, {use(op.vector)[op.lane]}); }
  ref emit(const compose_aggregate<ref>& op) requires Rich {
    return s_.make({.parts = {op.parts.begin(), op.parts.end()}});
  }
  ref emit(const extract_part<ref>& op) requires Rich { return s_[op.aggregate].parts.at(op.index); }
  ref emit(const load_part<ref>& op) { return make({op.name, op.type, {}, op.access}, local(op.part)); }
  void emit(const store_part<ref>& op) { local(op.part) = use(op.data, op.type); }

  ref emit(const load_ubo<ref>& op) requires Rich {
    const emitted_op shown{op.name,         op.type,         op.align,       op.access,
                           slot(op.buffer), word(op.offset), op.range_start, op.range_size};
    return make(shown, runs() ? m_.load_ubo(shown.slot, shown.offset, op.type, op.align) : lanes{});
  }
  ref emit(const load_ubo_row<ref>& op) {
    const std::uint32_t first = op.dynamic_lane ? word(*op.dynamic_lane) : op.first_lane;
    if (op.type.bits != 32 || first + op.type.lanes > 4) m_.report("a row load leaves its row");
    if (!Rich && s_.limits.whole_rows && op.type.lanes != 4) m_.report("a part of a row");
    const emitted_op shown{op.name, op.type, {}, op.access, slot(op.buffer), 16 * word(op.row) + 4 * first};
    return make(shown, runs() ? m_.load_ubo(shown.slot, shown.offset, op.type) : lanes{});
  }
  ref emit(const ubo_size<ref>& op) { return make({op.name, u32}, {m_.ubos[slot(op.buffer)].size()}); }

  ref emit(const load_global<ref>& op) {
    return make(memory_op(op), runs() ? m_.load(address(op), op.type, op.align) : lanes{});
  }
  void emit(const store_global<ref>& op) {
    s_.emitted.push_back(memory_op(op));
    if (runs()) m_.store(address(op), op.type, use(op.data, op.type), op.align, op.write_mask);
  }
  ref emit(const atomic_global<ref>& op) {
    const auto scalar = [&](std::optional<ref> operand) { return operand ? use(*operand, op.type)[0] : 0; };
    return make(
        {op.name, op.type, {}, op.access},
        {runs() ? m_.atomic(op.update.op, address(op), op.type, scalar(op.update.data), scalar(op.update.expected))
                : 0});
  }

  ref emit(const tile_global<ref>& op) { return make({op.name}, {runs() ? 1U : 0U}); }
  ref emit(const zero_tile<ref>& op) { return make({op.name}, {}); }

  ref emit(const load_texel<ref>& op) {
    lanes texel = runs() ? m_.load_texel(word(op.buffer, opaque), word(op.element)) : lanes{};
    for (std::uint64_t& bits : texel)
      bits = op.type.bits == 16 ? testing::from_double(testing::to_double(bits, 32), 16) : bits;
    return make({op.name, op.type, {}, op.access, 0, word(op.element)}, texel);
  }
  void emit(const store_texel<ref>& op) {
    s_.emitted.push_back({op.name, op.type, {}, op.access, 0, word(op.element)});
    if (runs()) m_.store_texel(word(op.buffer, opaque), word(op.element), use(op.data, op.type));
  }

  ref emit(const read_ssbo_address<ref>& op) {
    return make({op.name, op.type}, {shortened(m_.ssbo_address(slot(op.source)), op.type)});
  }
  ref emit(const read_ssbo_size<ref>& op) { return make({op.name, op.type}, {m_.ssbo_size(slot(op.source))}); }
  ref emit(const read_page_address<ref>& op) {
    return make({op.name, op.type}, {shortened(testing::machine::page_address(op.which), op.type)});
  }
  ref emit(const read_image_word<ref>& op) {
    return make({op.name, op.type}, {m_.image_word(slot(op.source), op.word)});
  }
  ref emit(const read_sampler_word<ref>& op) {
    return make({op.name, op.type}, {m_.sampler_word(slot(op.source), op.word)});
  }
  ref emit(const read_texel_buffer<ref>& op) { return make({op.name, op.type}, {slot(op.source)}); }

  void replace(instruction at, ref with) {
    use(with);
    s_[at->result] = s_[with];
    remove(at);
  }
  static void remove(instruction at) { at->is_rewritten = true; }
  static void finish() {}

 private:
  struct branch {
    std::uint32_t number;
    bool is_taken;
  };

  static type operand_type(const alu<ref>& op, std::size_t index) {
    if (index == 0) return op.source;
    if (op.op == alu_op::ishl || op.op == alu_op::ushr || op.op == alu_op::sshr || op.op == alu_op::offset_address)
      return u32.with_lanes(op.type.lanes);
    return op.op == alu_op::select ? op.type : op.source;
  }

  lanes& local(const pointer_part<ref>& part) {
    std::vector<std::uint32_t> indices;
    for (const path_step<ref>& step : part.path) indices.push_back(step.constant);
    return s_.local[indices];
  }

  bool runs() const { return std::ranges::all_of(branches_, &branch::is_taken); }

  ref make(emitted_op op, const lanes& bits) {
    op.at_entry = here_.enter == 0;
    s_.emitted.push_back(op);
    return s_.make(
        {.of = op.of, .bits = bits, .branch = branches_.empty() ? 0 : branches_.back().number, .where = here_});
  }

  lanes use(ref operand, type expected = opaque) {
    const eager_value& used = s_[operand];
    const bool is_input = used.where.enter == 0 && used.where.function == 0;
    const bool in_scope =
        used.where.function == here_.function && used.where.enter <= here_.enter && here_.leave <= used.where.leave;
    if (!is_input && !in_scope) m_.report("a value is used outside its scope");
    if (used.branch != 0 && std::ranges::find(branches_, used.branch, &branch::number) == branches_.end())
      m_.report("a value is used outside its branch");
    if (expected != opaque &&
        (used.of.bits != expected.bits || used.of.lanes != expected.lanes || used.of.is_float() != expected.is_float()))
      m_.report("an operand has the wrong type");
    return used.bits;
  }

  std::uint32_t word(ref operand, type expected = u32) { return static_cast<std::uint32_t>(use(operand, expected)[0]); }
  std::uint32_t slot(const resource<ref>& of) { return of.id + (of.index ? word(*of.index) : 0); }

  // A 32-bit address is 2^24 times the number of one of the machine's, plus an offset.
  std::uint64_t shortened(std::uint64_t address, type of) {
    bases_.push_back(address);
    return of.bits == 64 ? address : bases_.size() << 24;
  }
  std::uint64_t address(const auto& op) {
    const std::uint64_t bits = use(op.address)[0];
    return s_[op.address].of.bits == 64 ? bits : bases_.at((bits >> 24) - 1) + (bits & 0xFFFFFF);
  }

  emitted_op memory_op(const auto& op) {
    const access_limits& can = s_.limits;
    const bool is_aligned =
        std::has_single_bit(op.type.lanes) && (op.type.lanes == 1 || op.align.bytes() >= op.type.bytes());
    if (!Rich && (op.type.lanes > can.lanes || (op.type.bits < 32 && !can.narrow_scalars) ||
                  (op.type.bits > 32 && !can.wide_scalars) || (can.aligned_vectors && !is_aligned))) {
      m_.report("an access that the host lacks");
    }
    return {op.name, op.type, op.align, op.access};
  }

  eager_shader& s_;
  testing::machine& m_;
  scope here_;
  std::vector<branch> branches_;
  std::vector<std::uint64_t> bases_;
  std::uint32_t branch_count_ = 0;
  bool took_else_ = false;
};

}  // namespace test

template <>
struct shlower::ir_traits<test::rich_shader> : test::eager_traits<true> {
  using eager_traits::eager_traits;
};
template <>
struct shlower::ir_traits<test::bare_shader> : test::eager_traits<false> {
  using eager_traits::eager_traits;
};

namespace test {

// One pipeline for all tests, since each instantiation takes seconds to compile.
struct passes {
  std::optional<lower_references> references = lower_references{};
  std::optional<lower_uniforms> uniforms = lower_uniforms{};
  std::optional<lower_ssbo> ssbo = lower_ssbo{};
  std::optional<lower_images> images = lower_images{};
  trace_hook trace{};
  bool has_holes = true;
};

result try_lower(rich_shader& shader, const passes& chosen = {});
result try_lower(bare_shader& shader, const passes& chosen = {});

inline const std::string no_problems;

// The diagnostics and the machine's fault.
std::string run(auto& shader, const passes& chosen = {}) {
  std::string problems;
  for (const diagnostic& each : try_lower(shader, chosen).diagnostics) problems += each.text() + "\n";
  return problems + shader.machine.fault;
}

}  // namespace test
