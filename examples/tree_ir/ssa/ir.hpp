// A structured SSA IR. A front end writes shlower's own ops into it, and lowering leaves only those
// of the machine.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <shlower/shlower.hpp>
#include <variant>
#include <vector>

namespace ssa {

enum class Id : std::uint32_t {};
using Ids = std::vector<Id>;

// clang-format off
struct Constant { std::uint64_t bits; };
struct Input { std::uint32_t index; };
struct Copy { Id value; };
struct Alu { shlower::alu_op op; shlower::type source; Ids operands; };
struct Vector { Ids lanes; };
struct Lane { Id vector; std::uint32_t index; };

struct Local {};  // a pointer to a variable
struct MaskedStore { Id local, data; std::uint16_t mask; };

struct If { Id condition; Ids on_true{}, on_false{}; };
struct Phi { Id branch, on_true, on_false; };
struct Parameter {};  // of a loop or a function
struct Loop { Ids parameters{}, first{}, body{}, next{}; Id again{}; };
struct Function { Ids parameters{}, body{}; Id result{}; };
struct Call { Id function; Ids arguments; };

template <template <class> class... Ops>
struct List {
  template <class Op>
  static constexpr bool has = (std::is_same_v<Op, Ops<Id>> || ...);
};

using FrontEndOps = List<
    shlower::arithmetic, shlower::initialize, shlower::barrier, shlower::demote, shlower::load_uniform,
    shlower::load_reference, shlower::store_reference, shlower::copy_reference, shlower::atomic_reference,
    shlower::array_length, shlower::load_image, shlower::store_image, shlower::atomic_image, shlower::sample_image,
    shlower::query_image>;

using MachineOps = List<
    shlower::load_part, shlower::store_part, shlower::load_ubo, shlower::load_global, shlower::store_global,
    shlower::atomic_global, shlower::load_texel, shlower::store_texel, shlower::atomic_texel,
    shlower::read_ssbo_address, shlower::read_ssbo_size, shlower::read_image_word, shlower::read_sampler_word,
    shlower::read_texel_buffer, shlower::memory_barrier, shlower::control_barrier, shlower::is_helper,
    shlower::read_demoted, shlower::set_demoted, shlower::discard_if, shlower::leave_shader>;

template <template <class> class... Ops, template <class> class... More>
auto any_of(List<Ops...>, List<More...>) -> std::variant<Constant, Input, Copy, Alu, Vector, Lane, Local, MaskedStore,
    If, Phi, Parameter, Loop, Function, Call, Ops<Id>..., More<Id>...>;

using Op = decltype(any_of(FrontEndOps{}, MachineOps{}));
// clang-format on

struct Instruction {
  Op op;
  shlower::type type;
};

// Ops point into the shader, and into the layouts of whatever it was made from.
struct Shader {
  shlower::shader_stage stage = shlower::shader_stage::compute;
  std::deque<Instruction> instructions;
  std::deque<std::vector<shlower::path_step<Id>>> paths;
  Ids body;

  Instruction& operator[](Id id) { return instructions[static_cast<std::uint32_t>(id)]; }
  const Instruction& operator[](Id id) const { return instructions[static_cast<std::uint32_t>(id)]; }

  Id make(const Op& op, shlower::type of = shlower::opaque) {
    instructions.push_back({op, of});
    return Id{static_cast<std::uint32_t>(instructions.size() - 1)};
  }

  Id add(const Op& op, shlower::type of = shlower::opaque) { return body.emplace_back(make(op, of)); }
};

// What the machine lacks.
struct Lowering {
  shlower::lower_images images{};
  bool plain_memory = false;
  shlower::lower_alu alu{};
  shlower::lower_atomics atomics{};
};

shlower::result lower(Shader& shader, const Lowering& options);

}  // namespace ssa
