// Finds loads of a struct or an array whose value is only ever taken apart. Each part can then be
// loaded on its own, and the rest is not read at all.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "shlower/adapters/spirv/operands.hpp"

namespace shlower::spirv::detail {

// From a load's result to the positions of its OpCompositeExtracts.
using extract_lists = std::map<std::uint32_t, std::vector<std::uint32_t>>;

// Fills in the lists, and drops the loads that have any other use.
inline void find_extracts(const module_index& module, extract_lists& loads) {
  module.for_each_in(
      module.layout().functions, module.all_words().size(), [&](instruction each, std::uint32_t position) {
        for_each_id(module, each, [&](std::uint32_t index) {
          const id_info& used = module.info(each.id_at(index));
          const auto load =
              used.opcode == spv::OpLoad && used.position != position ? loads.find(each[index]) : loads.end();
          if (load == loads.end()) return;
          if (each.opcode() == spv::OpCompositeExtract && index == 3 &&
              module.info(each.id_at(2)).position == position) {
            load->second.push_back(position);
          } else {
            loads.erase(load);
          }
        });
      });
}

}  // namespace shlower::spirv::detail
