#include "messages/layouts/column.hpp"

namespace muster::layouts {
namespace {

/// The alternative of `scalar` for what a column stores.
template <class T>
using widened = std::conditional_t<std::integral<T>, std::int64_t,
                                   std::conditional_t<std::floating_point<T>, long double, T>>;

}  // namespace

column::column(key_type type) {
  if (type == key_type::int64)
    cells.emplace<paged<std::int64_t>>();
  else if (type == key_type::extended)
    cells.emplace<paged<long double>>();
  else if (is_floating(type))
    cells.emplace<paged<double>>();
  else if (type == key_type::string || type == key_type::custom)
    cells.emplace<paged<std::string>>();
}

bool column::holds(entity_id id) const {
  return std::visit([id](const auto& all) { return all.find(id) != nullptr; }, cells);
}

scalar column::get(entity_id id) const {
  return std::visit(
      [id]<class T>(const paged<T>& all) {
        const auto* found = all.find(id);
        return found == nullptr ? scalar{} : scalar{widened<T>{*found}};
      },
      cells);
}

void column::put(entity_id id, const scalar& content) {
  std::visit(
      [&]<class T>(paged<T>& all) {
        if (is_set(content))
          all.put(id, static_cast<T>(std::get<widened<T>>(content)));
        else
          all.erase(id);
      },
      cells);
}

std::size_t column::end() const {
  return std::visit([](const auto& all) { return all.end(); }, cells);
}

}  // namespace muster::layouts
