// A host whose shader is a list of ops, and whose output is the text of everything that it is given. It prints
// ops by reflection, so it also shows a field that their own `convert` leaves out.
#pragma once

#include <boost/pfr/core.hpp>
#include <map>
#include <shlower/shlower.hpp>
#include <string>
#include <variant>
#include <vector>

namespace test::printing {

using namespace shlower;

enum class id : std::uint32_t {};

template <template <class> class... Ops>
using any_of = std::variant<Ops<id>..., load_ssbo<operand<id>>, store_ssbo<operand<id>>, load_reference<operand<id>>>;

using source_op =
    any_of<load_reference, store_reference, atomic_reference, copy_reference, array_length, locate_reference,
           read_first_slot, tile_reference, member_handle, load_part, load_uniform, load_ubo, load_ubo_row, ubo_size,
           load_ssbo, store_ssbo, atomic_ssbo, ssbo_size, tile_ssbo, atomic_global, load_image, store_image,
           atomic_image, sample_image, query_image, texels_resident, arithmetic, barrier, initialize, demote, is_helper,
           leave_shader, other_store, other_atomic>;

// Values below this are the shader's inputs.
inline constexpr std::uint32_t input_count = 8;
// This one is the first input plus 3.
inline constexpr id summed{7};

inline constexpr std::array<std::uint64_t, 20> constants{
    0,  1,   2,   3,   4,        8,         12,         16,         20,         64,
    68, 252, 256, 260, 0xFFFFFC, 0x1000004, 0x3FFFFFFC, 0x40000004, 0xFFFFFFFC, 1ULL << 32};

inline id literal(std::uint64_t bits) {
  return id{input_count + static_cast<std::uint32_t>(std::ranges::find(constants, bits) - constants.begin())};
}

// What a run depends on besides the code.
struct surroundings {
  access_limits limits{};
  bool has_native_alu = true;
  std::uint32_t resource_count = 4;  // of each array; 0 for heaps
  bool has_slots = false;
  bool has_uniforms = false;
  bool has_default_block = false;
  bool has_counters = false;
  std::uint32_t next_ubo = 5;
  std::uint32_t reserved_bytes = 0;
};

struct shader_base {
  std::vector<source_op> code{};
  surroundings around{};
  bool is_brief = false;  // an op shows only its resource and its operands
  std::string text{};
};

// Has nearly every capability, and no paths. Its tapes have holes wherever they can.
struct rich_shader : shader_base {};
// Has only control flow, and emits every op. So all that it reuses is within one instruction.
struct plain_shader : shader_base {};

template <bool Rich>
class printer {
 public:
  using instruction = const source_op*;
  using value = id;

  static constexpr capability_set capabilities = [] {
    using enum capability;
    capability_set all{branches, loops, functions, declarations, numbered_ubos};
    for (const capability each :
         {vector_alu, native_alu, access_limits, poison, scopes, entry_cursor, sums, shared_table}) {
      if (Rich) all.insert(each);
    }
    return all;
  }();

  explicit printer(shader_base& shader) : s_(shader), regions_(input_count + constants.size()) {}

  bool supports(alu_op /*op*/, type /*of*/) const requires Rich { return s_.around.has_native_alu; }
  access_limits limits(memory_space /*space*/) const requires Rich { return s_.around.limits; }
  std::uint32_t reserved_table_bytes() const requires Rich { return s_.around.reserved_bytes; }
  static scope scope_of(instruction /*at*/) requires Rich { return {}; }
  static std::optional<sum<id>> as_sum(id v) requires Rich {
    return v == summed ? std::optional(sum<id>{id{0}, 3}) : std::nullopt;
  }
  static std::optional<std::uint64_t> as_constant(id v) {
    const std::uint32_t index = static_cast<std::uint32_t>(v) - input_count;
    return index < constants.size() ? std::optional(constants[index]) : std::nullopt;
  }

  void for_each_resource(auto&& found) const {
    static constexpr layout vec4 = vector_layout(f32.with_lanes(4), packing::std140);
    for (std::uint32_t i = 0; i < 3; ++i) {
      for (const resource_kind kind : {resource_kind::ssbo, resource_kind::image, resource_kind::sampler})
        found(resource_declaration{kind, i, i == 2 ? 1 : s_.around.resource_count});
      if (s_.around.has_uniforms)
        found(resource_declaration{.kind = resource_kind::uniform, .id = i, .content = &vec4});
    }
    if (s_.around.has_slots) found(resource_declaration{.kind = resource_kind::ssbo, .id = 3, .takes_slots = true});
    if (s_.around.has_counters) found(resource_declaration{resource_kind::counter, 4});
  }
  void for_each_instruction(auto&& visit) const {
    for (const source_op& each : s_.code) visit(&each);
  }
  static void decode(instruction at, auto&& found) { std::visit(found, *at); }

  std::optional<declared_block> find_default_block() const {
    return s_.around.has_default_block ? std::optional(declared_block{1, 32}) : std::nullopt;
  }
  void shift_ubos() { line("shift_ubos"); }
  std::uint32_t declare(const auto& what) { return line("declare", what), s_.around.next_ubo; }

  void insert_before(instruction /*at*/) {}
  void at_entry(auto&& write) requires Rich {
    line("at_entry");
    const std::vector<std::uint32_t> here = std::exchange(open_, {0});
    write();
    open_ = here;
    line("back");
  }
  id constant(type of, std::uint64_t bits) {
    return s_.is_brief ? quiet(std::to_string(bits)) : make("constant", of, bits);
  }
  id freeze(id v) requires Rich { return make("freeze", v); }
  id emit(const alu<id>& op) { return make(name_of(op.op), op); }

  template <class Op>
  requires(!Rich || !(
                        requires(Op op) { op.place.path; } || requires(Op op) { op.from; } ||
                        std::is_same_v<Op, read_descriptor<id>>)) typename Op::result emit(const Op& op) {
    if constexpr (yields_value<Op>) {
      return make(Op::name, op);
    } else {
      line(Op::name, op);
    }
  }

  void begin_if(id condition) { line("if", condition), open(); }
  void begin_else() { line("else"), open_.pop_back(), open(); }
  void end_if() { line("end_if"), open_.pop_back(); }
  id phi(type of, id a, id b) { return make("phi " + name(a) + " " + name(b), of); }
  void begin_loop(std::span<const type> types, std::span<id> carried) {
    line("loop", types, carried);
    for (id& each : carried) each = make("carried");
  }
  void end_loop(std::span<const id> next, id again) { line("end_loop", next, again); }
  void begin_function(std::span<const type> types, std::span<id> operands, type result) {
    line("function", types, result);
    outer_.push_back(std::exchange(open_, {++region_count_}));
    for (id& each : operands) each = make("parameter");
  }
  id end_function(id result) {
    line("return", result);
    open_ = outer_.back();
    outer_.pop_back();
    return make("end_function");
  }
  id call(id function, std::span<const id> arguments, type result) {
    return make("call " + name(function), arguments, result);
  }

  void replace(instruction /*at*/, id with) { line("replace", with); }
  void remove(instruction /*at*/) { line("remove"); }
  static void finish() {}

 private:
  void open() { open_.push_back(++region_count_); }

  std::string name(id v) const {
    const auto found = names_.find(v);
    return found != names_.end() ? found->second : "in" + std::to_string(static_cast<std::uint32_t>(v));
  }
  id quiet(const std::string& shown) {
    regions_.push_back(open_.back());
    const id made{static_cast<std::uint32_t>(regions_.size() - 1)};
    names_[made] = shown;
    return made;
  }
  id make(std::string_view what, const auto&... parts) {
    const std::string shown = "%" + std::to_string(++shown_count_);
    s_.text += shown + " = ";
    line(what, parts...);
    return quiet(shown);
  }
  void line(std::string_view what, const auto&... parts) {
    s_.text += what;
    (print(parts), ...);
    s_.text += '\n';
  }

  void print(id v) {
    s_.text += " " + name(v);
    if (std::ranges::find(open_, regions_.at(static_cast<std::uint32_t>(v))) == open_.end()) s_.text += " invisible";
  }
  // Only what is fixed has a meaning.
  void print(const known_sampler& known) {
    for (unsigned i = 0; i < sampler_field_count; ++i) print(known.bits(sampler_field{} + i));
  }
  void print(const texel_format& format) { print(format.words()); }

  template <class T>
  void print(const T& given) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      if (!s_.is_brief) s_.text += " " + std::to_string(static_cast<std::uint64_t>(given));
    } else if constexpr (requires { *given; }) {
      if (given) print(*given);
      if (!s_.is_brief) s_.text += ';';
    } else if constexpr (requires { given.begin(); }) {
      for (const auto& each : given) print(each);
      if (!s_.is_brief) s_.text += ';';
    } else {
      if constexpr (std::is_same_v<T, resource<id>>) s_.text += " @" + std::to_string(given.id);
      boost::pfr::for_each_field(given, [&](const auto& each) { print(each); });
    }
  }

  shader_base& s_;
  std::vector<std::uint32_t> regions_;  // for each value, the branch or function that has it
  std::vector<std::uint32_t> open_{0};
  std::vector<std::vector<std::uint32_t>> outer_;
  std::map<id, std::string> names_;
  std::uint32_t region_count_ = 0;
  std::uint32_t shown_count_ = 0;
};

// All that a run gave, with its diagnostics.
template <class Shader>
std::string output_of(auto&& lower_it, const shader_base& source) {
  Shader shader{source};
  for (const diagnostic& each : lower_it(shader).diagnostics) shader.text += each.text() + "\n";
  return shader.text;
}

}  // namespace test::printing

template <>
struct shlower::ir_traits<test::printing::rich_shader> : test::printing::printer<true> {
  using printer::printer;
};

template <>
struct shlower::ir_traits<test::printing::plain_shader> : test::printing::printer<false> {
  using printer::printer;
};
