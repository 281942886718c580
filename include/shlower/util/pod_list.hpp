// A list of plain structs that starts with room of its own, so that a short one allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "shlower/util/inlining.hpp"

namespace shlower::detail {

template <class T, std::size_t Room = 24>
class pod_list {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= sizeof(std::uint64_t));

 public:
  pod_list() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero the room
  pod_list(const pod_list&) = delete;
  pod_list& operator=(const pod_list&) = delete;

  SHLOWER_INLINE std::uint32_t size() const { return static_cast<std::uint32_t>(end_ - first_); }
  SHLOWER_INLINE bool empty() const { return end_ == first_; }
  SHLOWER_INLINE T& operator[](std::size_t index) const { return first_[index]; }
  SHLOWER_INLINE T& back() const { return end_[-1]; }
  SHLOWER_INLINE std::span<const T> all() const { return {first_, end_}; }
  std::size_t bytes() const { return sizeof(T) * static_cast<std::size_t>(limit_ - first_); }

  SHLOWER_INLINE void clear() { end_ = first_; }
  SHLOWER_INLINE void truncate(std::size_t count) { end_ = first_ + count; }

  SHLOWER_INLINE const T& push(T item) {
    reserve_more(1);
    return *new (end_++) T(item);
  }

  // For those who have made room. What `append` gives is not initialized.
  SHLOWER_INLINE void reserve_more(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - end_)) [[unlikely]]
      grow(count);
  }
  SHLOWER_INLINE T* append(std::size_t count) { return std::exchange(end_, end_ + count); }
  SHLOWER_INLINE void put(T item) { *end_++ = item; }

 private:
  SHLOWER_NOINLINE void grow(std::size_t count) {
    const std::size_t used = size();
    const std::size_t room = 2 * (used + count);
    decltype(more_) larger(new std::uint64_t[(room * sizeof(T) + 7) / 8]);
    std::memcpy(larger.get(), first_, used * sizeof(T));
    more_ = std::move(larger);
    first_ = reinterpret_cast<T*>(more_.get());
    end_ = first_ + used;
    limit_ = first_ + room;
  }

  T* first_ = reinterpret_cast<T*>(room_);
  T* end_ = first_;
  T* limit_ = first_ + Room;
  std::unique_ptr<std::uint64_t[]> more_;        // NOLINT(modernize-avoid-c-arrays)
  alignas(T) std::byte room_[Room * sizeof(T)];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace shlower::detail
