// The adapter for SPIR-V. It works on a module's words, and needs SPIRV-Headers but no library.
//
// What it does not lower it copies, also instructions that it does not know. Descriptors reach the
// shader through a table, so `lower_ssbo` and `lower_images` need `lower_descriptors` after them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "shlower/adapters/spirv/decode/decoder.hpp"
#include "shlower/adapters/spirv/emit/assembler.hpp"
#include "shlower/adapters/spirv/emit/demote.hpp"
#include "shlower/adapters/spirv/emit/functions.hpp"
#include "shlower/adapters/spirv/emit/indirect.hpp"
#include "shlower/adapters/spirv/emit/values.hpp"
#include "shlower/adapters/spirv/manifest/declarations.hpp"
#include "shlower/adapters/spirv/manifest/program.hpp"
#include "shlower/host/traits.hpp"

template <>
struct shlower::ir_traits<shlower::spirv::shader> {
  using instruction = const spirv::detail::use*;
  using value = spirv::id;

  static constexpr capability_set capabilities{capability::branches,           capability::loops,
                                               capability::functions,          capability::typed_handles,
                                               capability::vector_alu,         capability::native_alu,
                                               capability::interned_constants, capability::typed_texels,
                                               capability::access_limits,      capability::scopes,
                                               capability::entry_cursor,       capability::declarations,
                                               capability::representations,    capability::lowered_forms,
                                               capability::shared_table,       capability::input_checks,
                                               capability::instruction_text,   capability::resource_text};
  static constexpr bool supports(alu_op op, type /*of*/) { return spirv::detail::is_native(op); }
  access_limits limits(memory_space space) const {
    const bool is_buffer = space == memory_space::ssbo || space == memory_space::global;
    access_limits found = is_buffer && !shader_.options.words_only ? access_limits{} : words_only;
    found.offset_counts_scalars = space != memory_space::global;
    if (found.offset_counts_scalars) found.lanes = 1;
    found.float_atomics = is_buffer;
    found.narrow_integer_atomics = false;
    found.short_addresses = false;
    found.aligned_scalars = true;
    return found;
  }

  explicit ir_traits(spirv::shader& shader) : shader_(shader), c_(shader) {}

  void check(auto&& refuse) const {
    if (const auto& error = c_.module.error()) refuse(refusal{error->code, error->reason, error->remedy});
    declarations_.check(refuse);
  }
  void for_each_resource(auto&& found) { declarations_.for_each_resource(found); }
  void for_each_instruction(auto&& visit) const {
    for (const spirv::detail::use& each : c_.uses.uses()) visit(&each);
  }
  void decode(instruction at, auto&& found) { decoder_.decode(*at, found); }
  std::optional<std::uint64_t> as_constant(value operand) const { return c_.module.constant(operand); }

  // The entry block dominates all others; beyond that, each block is a scope of its own.
  scope scope_of(instruction at) const {
    const std::uint32_t entry = c_.uses.blocks()[at->block].entry;
    return at->block == entry ? scope{entry} : scope{entry, at->block, at->block};
  }

  std::string describe(instruction at) const { return spirv::detail::describe(c_.module, *at); }
  std::string describe(resource_name name) const {
    if (name.id >= c_.variables.all().size()) return std::string(name_of(name.kind));
    return spirv::detail::describe(c_.module, name.kind, c_.variables[name.id]);
  }

  std::optional<declared_block> find_default_block() const { return declarations_.given_default_block(); }
  std::uint32_t reserved_table_bytes() const { return declarations_.given_table_size(); }
  bool is_represented(resource_kind kind, representation form) const {
    const auto is_view = [&](const spirv::detail::variable& each) {
      return each.kind != kind || (form == representation::bytes && spirv::detail::is_view(c_.module, each));
    };
    return std::ranges::all_of(c_.variables.all(), is_view) &&
           (kind != resource_kind::ssbo || !shader_.options.words_only ||
            spirv::detail::accesses_only_words(c_.module, c_.variables, c_.uses));
  }
  bool represent(resource_kind kind, representation form) {
    declarations_.represent(kind);
    return c_.views.represent(kind, form);
  }
  std::uint32_t declare(const default_block& block) { return declarations_.declare(block); }
  std::uint32_t declare(const descriptor_table& table) { return declarations_.declare(table); }

  void declare(const demoted_flag& /*flag*/) { c_.demoted = spirv::detail::new_flag(c_); }

  void insert_before(instruction at) { c_.code.begin(*at); }
  void at_entry(auto&& write) { c_.code.at_entry(write); }
  value constant(type of, std::uint64_t bits) { return c_.added.constant(of, bits); }

  template <class Op>
  auto emit(const Op& op) -> decltype(spirv::detail::emit(std::declval<spirv::detail::context&>(), op)) {
    return spirv::detail::emit(c_, op);
  }

  void begin_if(value condition) { c_.branches.begin_if(condition); }
  void begin_else() { c_.branches.begin_else(); }
  void end_if() { c_.branches.end_if(); }
  value phi(type of, value if_true, value if_false) { return c_.branches.phi(of, if_true, if_false); }

  void begin_loop(std::span<const type> types, std::span<value> carried) { c_.branches.begin_loop(types, carried); }
  void end_loop(std::span<const value> next, value again) { c_.branches.end_loop(next, again); }

  void begin_function(std::span<const type> types, std::span<value> operands, type result) {
    functions_.begin(types, operands, result);
  }
  value end_function(value result) { return functions_.end(result); }
  value call(value function, std::span<const value> arguments, type /*result*/) {
    return functions_.call(function, arguments);
  }
  std::uint32_t opaque_type_of(value buffer) const { return functions_.opaque_type_of(buffer); }

  void replace(instruction /*at*/, value with) { c_.code.replace(with); }
  void remove(instruction /*at*/) { c_.code.remove(); }

  std::optional<refusal> finish() {
    spirv::detail::words lowered = spirv::detail::assembler(c_).assemble();
    if (const auto& error = c_.module.error()) return refusal{error->code, error->reason, error->remedy};
    const auto& features = c_.added.added().vulkan_features;
    manifest_.required_features.insert(manifest_.required_features.end(), features.begin(), features.end());
    shader_.manifest = std::move(manifest_);
    shader_.words = std::move(lowered);
    return std::nullopt;
  }

 private:
  spirv::shader& shader_;
  spirv::detail::context c_;
  spirv::detail::function_writer functions_{c_};
  spirv::detail::decoder decoder_{c_.module, c_.variables, c_.uses};
  spirv::manifest manifest_ = shader_.manifest;
  spirv::detail::declarations declarations_{c_, manifest_};
};
static_assert(shlower::check_traits<shlower::spirv::shader>());
