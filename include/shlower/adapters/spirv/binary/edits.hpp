// Changes to a module, recorded by position and applied in one copy.
#pragma once

#include "shlower/adapters/spirv/binary/instruction.hpp"
#include "shlower/util/merge_sort.hpp"

namespace shlower::spirv::detail {

class edit_list {
 public:
  void expect(std::size_t count) { edits_.reserve(count + 64); }

  // `source` must live until `apply`. At one position, insertions come first, in the order made.
  void replace(std::uint32_t position, std::uint32_t erased, const words& source, std::size_t begin) {
    const edit made{position, erased, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(source.size()),
                    &source};
    edits_.push_back(made);
  }
  void insert(std::uint32_t position, const words& source, std::size_t begin = 0) {
    if (begin != source.size()) replace(position, 0, source, begin);
  }
  void insert_first(std::uint32_t position, const words& source, std::size_t begin = 0) {
    replace(position, 0, source, begin);
    edits_.back().is_first = true;
  }
  void erase(std::uint32_t position, std::uint32_t count) { replace(position, count, scratch_, scratch_.size()); }

  // For a few words that `write` appends to a buffer.
  void rewrite(std::uint32_t position, std::uint32_t erased, auto&& write) {
    const std::size_t begin = scratch_.size();
    write(scratch_);
    replace(position, erased, scratch_, begin);
  }

  void set_word(std::uint32_t position, std::uint32_t word) {
    rewrite(position, 1, [&](words& out) { out.push_back(word); });
  }

  words apply(std::span<const std::uint32_t> original) {
    std::vector<std::uint64_t> order(edits_.size());
    std::size_t size = original.size();
    for (std::size_t index = 0; index < edits_.size(); ++index) {
      const edit& each = edits_[index];
      order[index] =
          (std::uint64_t{each.position} << 2 | (each.erased != 0 ? 2U : 0U) | (each.is_first ? 0U : 1U)) << 32 | index;
      size += each.end - each.begin;
    }
    shlower::detail::merge_sort(order);

    words out;
    out.reserve(size);
    std::uint32_t copied = 0;
    for (const std::uint64_t key : order) {
      const edit& each = edits_[key & UINT32_MAX];
      if (each.position > copied) out.insert(out.end(), original.begin() + copied, original.begin() + each.position);
      if (each.begin != each.end)
        out.insert(out.end(), each.source->begin() + each.begin, each.source->begin() + each.end);
      copied = std::max(copied, each.position + each.erased);
    }
    out.insert(out.end(), original.begin() + copied, original.end());
    return out;
  }

 private:
  struct edit {
    std::uint32_t position;
    std::uint32_t erased;
    std::uint32_t begin;
    std::uint32_t end;
    const words* source;
    bool is_first = false;
  };

  std::vector<edit> edits_;
  words scratch_;
};

}  // namespace shlower::spirv::detail
