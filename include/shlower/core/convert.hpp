// Converts an op's operands where it enters the pipeline and where it leaves.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <span>
#include <vector>

#include "shlower/core/math.hpp"
#include "shlower/core/traits.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::detail {

// Holds converted paths. An op has at most two, so the buffers take turns.
template <class V>
class path_storage {
 public:
  template <class From>
  std::span<const path_step<V>> convert(std::span<const path_step<From>> path, auto& to) {
    std::vector<path_step<V>>& steps = buffers_[next_];
    next_ ^= 1;
    if (steps.size() < path.size()) steps.resize(path.size());
    for (std::size_t i = 0; i < path.size(); ++i) new (&steps[i]) path_step<V>(path[i].convert(to));
    return {steps.data(), path.size()};
  }

 private:
  std::array<std::vector<path_step<V>>, 2> buffers_;
  std::size_t next_ = 0;
};

template <class Builder>
class lifter {
 public:
  using target = typename Builder::value;
  using handle = typename Builder::handle;

  explicit lifter(Builder& b) : b_(b) {}

  target operator()(handle operand, type of) { return b_.lift(operand, of); }

  offset_t<target> offset(handle bytes) {
    offset_t<target> lifted;
    lifted.add(b_.share(b_.lift(bytes, u32)), 1);  // shared, so that a sum is not taken apart for nothing
    return lifted;
  }

  // An array of arrays of resources is one flat array.
  target flat_index(std::span<const outer_index<handle>> outer, handle last) {
    offset_t<target> flat;
    for (const outer_index<handle>& each : outer) flat.add_index(b_.lift(each.index, u32), each.stride);
    flat.add_index(b_.lift(last, u32), 1);
    return flat.evaluate(b_);
  }

  auto path(std::span<const path_step<handle>> steps) { return paths_.convert(steps, *this); }

 private:
  Builder& b_;
  path_storage<target> paths_;
};

template <class Builder>
class materializer {
 public:
  using target = typename Builder::handle;
  using value = typename Builder::value;

  explicit materializer(Builder& b) : b_(b) {}

  target operator()(const value& operand, type /*of*/) { return b_.materialize(operand); }
  target offset(const offset_t<value>& bytes) { return b_.materialize(bytes.evaluate(b_)); }
  target flat_index(std::span<const outer_index<value>> /*none by now*/, const value& last) {
    return b_.materialize(last);
  }
  auto path(std::span<const path_step<value>> steps) { return paths_.convert(steps, *this); }

 private:
  Builder& b_;
  path_storage<target> paths_;
};

template <class Op, class V>
struct rebind;
template <template <class> class Op, class From, class V>
struct rebind<Op<From>, V> {
  using type = Op<V>;
};
template <class Op, class V>
using rebind_t = typename rebind<Op, V>::type;

template <class Op>
constexpr type result_type(const Op& op) {
  if constexpr (requires { op.type; }) {
    return op.type;
  } else {
    return type_at(op.place);
  }
}

}  // namespace shlower::detail
