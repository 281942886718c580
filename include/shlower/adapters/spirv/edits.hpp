// Changes to a module, recorded by position and applied in one copy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "shlower/adapters/spirv/instruction.hpp"

namespace shlower::spirv::detail {

class edit_list {
 public:
  edit_list() { edits_.reserve(64); }

  // `source` must live until `apply`. At one position, insertions come first, in the order made.
  void replace(std::uint32_t position, std::uint32_t erased, const words& source, std::size_t begin) {
    edits_.push_back({position, erased, later + static_cast<std::uint32_t>(edits_.size()),
                      static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(source.size()), &source});
  }
  void insert(std::uint32_t position, const words& source, std::size_t begin = 0) {
    if (begin != source.size()) replace(position, 0, source, begin);
  }
  void insert_first(std::uint32_t position, const words& source, std::size_t begin = 0) {
    replace(position, 0, source, begin);
    edits_.back().order -= later;
  }
  void erase(std::uint32_t position, std::uint32_t count) { replace(position, count, scratch_, scratch_.size()); }

  // For a few words that `write` appends to a buffer.
  void rewrite(std::uint32_t position, std::uint32_t erased, auto&& write) {
    const std::size_t begin = scratch_.size();
    write(scratch_);
    replace(position, erased, scratch_, begin);
  }

  words apply(std::span<const std::uint32_t> original) {
    std::ranges::sort(edits_, {}, [](const edit& each) {
      return std::uint64_t{each.position} << 33 | std::uint64_t{each.erased != 0} << 32 | each.order;
    });
    std::size_t size = original.size();
    for (const edit& each : edits_) size += each.end - each.begin;

    words out;
    out.reserve(size);
    std::uint32_t copied = 0;
    for (const edit& each : edits_) {
      if (each.position > copied) out.insert(out.end(), original.begin() + copied, original.begin() + each.position);
      out.insert(out.end(), each.source->begin() + each.begin, each.source->begin() + each.end);
      copied = std::max(copied, each.position + each.erased);
    }
    out.insert(out.end(), original.begin() + copied, original.end());
    return out;
  }

 private:
  static constexpr std::uint32_t later = 1U << 31;

  struct edit {
    std::uint32_t position;
    std::uint32_t erased;
    std::uint32_t order;
    std::uint32_t begin;
    std::uint32_t end;
    const words* source;
  };

  std::vector<edit> edits_;
  words scratch_;
};

}  // namespace shlower::spirv::detail
