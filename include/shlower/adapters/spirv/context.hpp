// Everything that one run over a module works with.
#pragma once

#include "shlower/adapters/spirv/branches.hpp"
#include "shlower/adapters/spirv/views.hpp"

namespace shlower::spirv::detail {

struct context {
  explicit context(const shader& input) : settings(input.options), module(input.words) {}
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context() = default;

  const options& settings;
  module_index module;
  variable_list variables{module, settings};
  use_list uses{module, variables};

  globals added{module, settings.allow_int64};
  view_list views{module, variables, added};
  edit_list edits;
  code_writer code{module, uses, added, edits};
  branch_writer branches{module, uses, added, edits, code};
  words operands;  // for an instruction with any number of them
};

}  // namespace shlower::spirv::detail
