// Everything that one run over a module works with.
#pragma once

#include "shlower/adapters/spirv/analysis/use_finder.hpp"
#include "shlower/adapters/spirv/binary/module_reader.hpp"
#include "shlower/adapters/spirv/emit/branches.hpp"
#include "shlower/adapters/spirv/emit/views.hpp"
#include "shlower/adapters/spirv/transform/function_specialization.hpp"

namespace shlower::spirv::detail {

struct buffer_pointer {
  id pointer;
  bool non_uniform;
};

struct context {
  explicit context(const shader& input) : settings(input.options), module(indexed(input)) {}
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context() = default;

  const options& settings;
  words specialized;
  module_index module;
  variable_list variables{module, settings};
  use_list uses = use_finder::find(module, variables);

  globals added{module, settings.allow_int64, settings.has_half_packing};
  view_list views{module, variables, added};
  edit_list edits;
  code_writer code{module, uses, added, edits};
  branch_writer branches{module, uses, added, edits, code};
  words operands;                                              // for an instruction with any number of them
  shlower::detail::flat_map<1, buffer_pointer> texel_buffers;  // what each was loaded from
  id demoted = id::none;                                       // variables, for `lower_demote`
  id helper = id::none;
  id helper_copy = id::none;
  bool shifts_ubos = false;

 private:
  module_index indexed(const shader& input) {
    module_index original = module_reader::read(input.words);
    if (original.error() || !original.layout().passes_handles || !settings.specializes_calls) return original;
    specialized = function_specializer(original).run().value_or(input.words);
    return module_reader::read(specialized);
  }
};

}  // namespace shlower::spirv::detail
