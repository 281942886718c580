// Memory for objects that need no destructor, and that are all given up at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

#include "shlower/util/inlining.hpp"

namespace shlower::detail {

class arena {
 public:
  struct position {
    std::size_t chunks = 0;
    std::uint64_t* next = nullptr;
  };

  SHLOWER_INLINE std::uint64_t* words(std::size_t count) {
    if (count > static_cast<std::size_t>(end_ - next_)) next_chunk(count);
    next_ += count;
    return next_ - count;
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(std::uint64_t));
    T* first = reinterpret_cast<T*>(words((items.size_bytes() + 7) / 8));
    std::uninitialized_copy(items.begin(), items.end(), first);
    return {first, items.size()};
  }
  template <class T>
  std::span<T> copy(const std::vector<T>& items) {
    return copy(std::span<const T>(items));
  }
  template <class T>
  T& keep(const T& item) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(std::uint64_t));
    return *new (words((sizeof(T) + 7) / 8)) T(item);
  }

  // Gives up all that came after a position. The memory is used again.
  position here() const { return {used_, next_}; }
  void rewind(position to) {
    used_ = to.chunks;
    next_ = to.next;
    end_ = used_ == 0 ? nullptr : chunks_[used_ - 1].words.get() + chunks_[used_ - 1].size;
  }

  std::size_t bytes() const { return words_ * sizeof(std::uint64_t); }

 private:
  struct chunk {
    std::unique_ptr<std::uint64_t[]> words;  // NOLINT(modernize-avoid-c-arrays)
    std::size_t size;
  };

  SHLOWER_NOINLINE void next_chunk(std::size_t count) {
    while (used_ < chunks_.size() && chunks_[used_].size < count) ++used_;
    if (used_ == chunks_.size()) {
      const std::size_t size = std::max(count, std::clamp<std::size_t>(words_, 1024, 1 << 15));
      chunks_.push_back({decltype(chunk::words)(new std::uint64_t[size]), size});
      words_ += size;
    }
    rewind({used_ + 1, chunks_[used_].words.get()});
  }

  std::vector<chunk> chunks_;
  std::size_t used_ = 0;  // of the chunks
  std::size_t words_ = 0;
  std::uint64_t* next_ = nullptr;
  std::uint64_t* end_ = nullptr;
};

}  // namespace shlower::detail
