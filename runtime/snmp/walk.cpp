#include "runtime/snmp/walk.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace muster::snmp {

walk::walk(object_id root, unsigned repetitions, std::size_t max_rows)
    : root_{std::move(root)}, last_{root_}, repetitions_{repetitions}, max_rows_{max_rows} {}

void walk::take(reply answer) {
  if (!answer)
    return give_up(answer.error().kind, std::move(answer.error().reason));
  if (answer->status != error_status::none)
    return take_status(answer->status);
  if (answer->bindings.empty())
    return give_up(failure_kind::bad_reply, "the reply is empty");
  for (auto& found : answer->bindings)
    if (!ended_)
      take_binding(std::move(found));
}

void walk::take_status(error_status status) {
  switch (status) {
    case error_status::too_big:
      if (repetitions_ == 1)
        return give_up(failure_kind::bad_reply, "even one row is too big for a reply");
      repetitions_ /= 2;
      return;
    case error_status::no_such_name:  // How SNMPv1 said that nothing follows.
      ended_ = true;
      return;
    case error_status::no_access:
    case error_status::authorization_error:
      return give_up(failure_kind::login, "access is denied");
    default:
      return give_up(failure_kind::bad_reply,
                     fmt::format("the reply has error status {}", std::to_underlying(status)));
  }
}

void walk::take_binding(binding found) {
  const auto [in_root, index] = std::ranges::mismatch(root_, found.name);
  if (found.is_end || in_root != root_.end()) {
    ended_ = true;
    return;
  }
  if (rows_.size() >= max_rows_)
    return give_up(failure_kind::bad_reply, "there are too many rows");
  if (!rows_.try_emplace({index, found.name.end()}, std::move(found.content)).second)
    return give_up(failure_kind::bad_reply, "the walk loops");
  last_ = std::move(found.name);
}

void walk::give_up(failure_kind kind, std::string reason) {
  ended_ = true;
  fault_ = failure{kind, std::move(reason)};
}

}  // namespace muster::snmp
