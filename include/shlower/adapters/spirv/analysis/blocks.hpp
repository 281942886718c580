// Follows a walk over the functions: which block it is in, and at what debug location.
#pragma once

#include "shlower/adapters/spirv/analysis/semantics.hpp"

namespace shlower::spirv::detail {

struct block {
  std::uint32_t label = 0;  // positions
  std::uint32_t loop_merge = 0;
  std::uint32_t end = 0;
  std::uint32_t prologue = 0;  // where its function's variables end
  std::uint32_t entry = 0;     // the index of its function's first block
};

// The positions of the instructions that set the debug location; it ends with its block.
struct debug_location {
  std::uint32_t line = 0;
  std::uint32_t debug_scope = 0;
  std::uint32_t debug_line = 0;
};

class block_list {
 public:
  explicit block_list(const module_index& module) : module_(module) {
    all_.reserve(32);
    all_.emplace_back();  // for what stands outside any
  }

  const std::vector<block>& all() const { return all_; }
  const std::vector<std::uint32_t>& phis() const { return phis_; }

  bool is_in_body() const { return entry_ != 0; }
  std::uint32_t current() const { return static_cast<std::uint32_t>(all_.size() - 1); }
  debug_location location() const { return location_; }

  SHLOWER_INLINE void read(instruction next, std::uint32_t position) {
    switch (next.opcode()) {
      case spv::OpFunction: entry_ = 0; return;
      case spv::OpLabel: return begin_block(position, position + next.size());
      case spv::OpFunctionEnd: return end_block(position);
      case spv::OpLoopMerge: all_.back().loop_merge = position; return;
      case spv::OpVariable: all_[entry_].prologue = position + next.size(); return;
      case spv::OpPhi: return phis_.push_back(position);
      case spv::OpLine: location_.line = position; return;
      case spv::OpNoLine: location_.line = 0; return;
      case spv::OpExtInst: return read_extended(next, position);
      default: return;
    }
  }

 private:
  void begin_block(std::uint32_t label, std::uint32_t after_label) {
    end_block(label);
    const std::uint32_t prologue = is_in_body() ? all_[entry_].prologue : after_label;
    if (!is_in_body()) entry_ = current() + 1;
    all_.push_back({.label = label, .prologue = prologue, .entry = entry_});
  }

  void end_block(std::uint32_t position) {
    if (all_.back().end == 0) all_.back().end = position;
    location_ = {};
  }

  void read_extended(instruction next, std::uint32_t position) {
    constexpr std::uint32_t debug_scope = 23;
    constexpr std::uint32_t debug_no_scope = 24;
    constexpr std::uint32_t debug_line = 103;
    constexpr std::uint32_t debug_no_line = 104;
    const bool sets_scope = next[4] == debug_scope || next[4] == debug_no_scope;
    if ((sets_scope || next[4] == debug_line || next[4] == debug_no_line) && is_debug_info(module_, next))
      (sets_scope ? location_.debug_scope : location_.debug_line) = position;
  }

  const module_index& module_;
  std::vector<block> all_;
  std::vector<std::uint32_t> phis_;
  debug_location location_;
  std::uint32_t entry_ = 0;
};

}  // namespace shlower::spirv::detail
