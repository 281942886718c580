// The rules of `lower_demote` that take one op each.
#pragma once

#include "shlower/passes/lower_demote.hpp"

namespace shlower {

SHLOWER_FUNCTION void lower_demote::rewrite(builder& b, const demote<value>& /*op*/) {
  b.ask(0);
  b.emit(set_demoted<value>{});
}

SHLOWER_FUNCTION value lower_demote::rewrite(builder& b, const is_helper<value>& query) {
  b.ask(0);
  const value from_the_start = b.emit(query);
  return from_the_start | b.emit(read_demoted<value>{});
}

SHLOWER_FUNCTION void lower_demote::rewrite(builder& b, const leave_shader<value>& leave) {
  b.emit(discard_if<value>{b.emit(read_demoted<value>{})});
  b.emit(leave);
}

SHLOWER_FUNCTION void lower_demote::rewrite(builder& b, const other_store<value>& store) {
  if (!store.can_be_skipped) {
    b.refuse({error_code::unsupported_input,
              "a demoted invocation cannot skip this store, since it is cooperative or also gives a result",
              "use a plain store, or leave out lower_demote"});
  }
  b.when(is_live(b), [&] { b.emit(store); });
}

SHLOWER_FUNCTION value lower_demote::rewrite(builder& b, const other_atomic<value>& atomic) {
  return b.branch(
      is_live(b), [&] { return b.emit(atomic); }, atomic.expected.value_or(b.constant(atomic.type, 0)));
}

}  // namespace shlower
