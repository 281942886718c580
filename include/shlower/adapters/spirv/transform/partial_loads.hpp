// Finds loads of a struct or an array whose value is only ever taken apart. Each part can then be
// loaded on its own, and the rest is not read at all.
#pragma once

#include <map>

#include "shlower/adapters/spirv/binary/operands.hpp"

namespace shlower::spirv::detail {

// From a load's result to the positions of its OpCompositeExtracts.
using extract_lists = std::map<std::uint32_t, std::vector<std::uint32_t>>;

// Fills in the lists, and drops the loads that have any other use.
inline void find_extracts(const module_index& module, extract_lists& loads) {
  const auto may_be_load = [&](std::uint32_t word) { return module.info(id{word}).is_loaded_whole; };
  const auto read_uses = [&](instruction each, std::uint32_t position) {
    if (std::ranges::none_of(each.from(1), may_be_load)) return;
    for_each_id(module, each, [&](std::uint32_t index) {
      const auto load = module.info(each.id_at(index)).position != position ? loads.find(each[index]) : loads.end();
      if (load == loads.end()) return;
      if (each.opcode() == spv::OpCompositeExtract && index == 3 && module.info(each.id_at(2)).position == position) {
        load->second.push_back(position);
      } else {
        loads.erase(load);
      }
    });
  };
  module.for_each_local(read_uses);
}

}  // namespace shlower::spirv::detail
