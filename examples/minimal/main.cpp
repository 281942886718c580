// A small IR of its own, its adapter, and a shader that goes through all four passes.
#include <cstdint>
#include <iostream>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <shlower/shlower.hpp>
#include <string>
#include <vector>

// The host: a list of instructions in SSA form, each with a name, operands and a number.
namespace toy {

struct Inst {
  std::string op;
  std::vector<Inst*> args{};
  std::uint64_t number = 0;  // a constant's bits, a binding, a member or a lane
};

struct Shader {
  std::list<Inst> code;
  shlower::layout_pool layouts;
  std::map<std::uint64_t, const shlower::layout*> buffers;  // by binding
  bool has_default_block = false;

  Inst* add(const Inst& inst) { return &code.emplace_back(inst); }
};

std::ostream& operator<<(std::ostream& out, const Shader& shader) {
  std::map<const Inst*, std::string> names;
  int next = 0;
  for (const Inst& inst : shader.code) {
    names[&inst] = inst.op == "constant" ? std::to_string(inst.number) : "%" + std::to_string(next++);
    if (inst.op == "constant") continue;
    out << "  " << names[&inst] << " = " << inst.op;
    if (inst.number != 0) out << '.' << inst.number;
    for (const Inst* arg : inst.args) out << ' ' << names[arg];
    out << '\n';
  }
  return out;
}

}  // namespace toy

// The adapter.
template <>
struct shlower::ir_traits<toy::Shader> {
  using instruction = std::list<toy::Inst>::iterator;
  using value = toy::Inst*;
  static constexpr capability_set capabilities{capability::vector_alu, capability::native_alu, capability::scopes};
  static constexpr auto vec4 = f32.with_lanes(4);

  explicit ir_traits(toy::Shader& shader) : shader_(shader) {}

  // Reading: say what each instruction means.
  void for_each_instruction(auto&& visit) {
    for (auto at = shader_.code.begin(); at != shader_.code.end(); ++at) visit(at);
  }
  void decode(instruction at, auto&& found) {
    const auto number = static_cast<std::uint32_t>(at->number);
    if (at->op == "load") found(load_reference<value>{place(at->args[0])});
    if (at->op == "store") found(store_reference<value>{place(at->args[0]), at->args[1]});
    if (at->op == "uniform") found(load_uniform<value>{number, {}, vec4});
    if (at->op == "image_load") found(load_image<value>{{{number}, {}, at->args[0], u32.with_lanes(2)}, vec4});
  }
  static std::optional<std::uint64_t> as_constant(value v) {
    return v->op == "constant" ? std::optional(v->number) : std::nullopt;
  }
  static scope scope_of(instruction /*at*/) { return {}; }  // there is one block, so any value can be reused

  // Writing: one overload for each op that leaves the pipeline.
  void insert_before(instruction at) { cursor_ = at; }
  value constant(type /*of*/, std::uint64_t bits) { return add("constant", {}, bits); }
  value emit(const alu<value>& op) { return add(name_of(op.op), {op.operands.begin(), op.operands.end()}); }
  static bool supports(alu_op /*op*/, type /*of*/) { return true; }
  value emit(const compose_vector<value>& op) { return add("vector", {op.lanes.begin(), op.lanes.end()}); }
  value emit(const extract_lane<value>& op) { return add("lane", {op.vector}, op.lane); }
  value emit(const load_ubo<value>& op) { return add(op.name, {op.offset}, op.buffer.id); }
  value emit(const load_global<value>& op) { return add(op.name, {op.address}); }
  void emit(const store_global<value>& op) { add(op.name, {op.address, op.data}); }
  value emit(const load_texel<value>& op) { return add(op.name, {op.buffer, op.element}); }
  value emit(const read_ssbo_address<value>& op) { return add("buffer_address", {}, op.source.id); }
  value emit(const read_ssbo_size<value>& op) { return add("buffer_size", {}, op.source.id); }
  value emit(const read_page_address<value>& op) { return add(op.which == page::zeros ? "zero_page" : "scratch_page"); }
  value emit(const read_texel_buffer<value>& op) { return add("texel_buffer", {}, op.source.id); }
  value emit(const read_image_word<value>& op) { return add("image_word", {constant(u32, op.word)}, op.source.id); }

  std::optional<declared_block> find_default_block() const {
    return shader_.has_default_block ? std::optional(declared_block{}) : std::nullopt;
  }
  std::uint32_t declare(const default_block& /*block*/) {
    shader_.has_default_block = true;
    return 0;
  }

  void replace(instruction at, value with) { replaced_[&*at] = with; }
  void remove(instruction at) { replaced_[&*at] = nullptr; }
  void finish() {
    for (toy::Inst& inst : shader_.code) {
      for (value& arg : inst.args) {
        while (replaced_.contains(arg)) arg = replaced_[arg];
      }
    }
    const std::set<std::string> paths{"buffer", "member", "element"};
    shader_.code.remove_if([&](toy::Inst& inst) { return replaced_.contains(&inst) || paths.contains(inst.op); });
  }

 private:
  value add(std::string_view op, std::vector<value> args = {}, std::uint64_t number = 0) {
    return &*shader_.code.insert(cursor_, {std::string(op), std::move(args), number});
  }

  reference<value> place(value pointer) {
    path_.clear();
    for (; pointer->op != "buffer"; pointer = pointer->args[0]) {
      path_step<value> step{static_cast<std::uint32_t>(pointer->number)};
      if (pointer->op == "element") step.index = pointer->args[1];
      path_.insert(path_.begin(), step);
    }
    return {
        resource_kind::ssbo, {static_cast<std::uint32_t>(pointer->number)}, shader_.buffers[pointer->number], path_};
  }

  toy::Shader& shader_;
  instruction cursor_;
  std::vector<path_step<value>> path_;
  std::map<value, value> replaced_;
};
static_assert(shlower::check_traits<toy::Shader>());

namespace {

// buffer { struct { vec4 position, colour; } lights[]; };
// lights[i].colour = lights[i].colour * tint + imageLoad(glow, pixel);
toy::Shader make_shader() {
  toy::Shader s;
  const auto rule = shlower::packing::std430;
  const shlower::layout& vec4 = s.layouts.vector(shlower::f32.with_lanes(4), rule);
  const std::vector<shlower::member_layout> light{{&vec4}, {&vec4}};
  s.buffers[1] = &s.layouts.array(s.layouts.structure(light, rule), 0, rule);

  toy::Inst* colour = s.add({"member", {s.add({"element", {s.add({"buffer", {}, 1}), s.add({"invocation"})}})}, 1});
  toy::Inst* tinted = s.add({"fmul", {s.add({"load", {colour}}), s.add({"uniform", {}, 2})}});
  toy::Inst* glow = s.add({"image_load", {s.add({"pixel"})}, 3});
  s.add({"store", {colour, s.add({"fadd", {tinted, glow}})}});
  return s;
}

}  // namespace

int main() {
  toy::Shader shader = make_shader();
  std::cout << "before:\n" << shader;

  const shlower::result result = shlower::lower(shader, shlower::lower_references{},  // paths to offsets
                                                shlower::lower_uniforms{},            // loose uniforms to a UBO
                                                shlower::lower_ssbo{},                // to checked addresses
                                                shlower::lower_images{.preset = shlower::cdna_images});
  for (const shlower::diagnostic& problem : result.diagnostics) std::cerr << problem.text() << '\n';

  std::cout << "after:\n" << shader;
  return result ? 0 : 1;
}
