// One key's values on all entities. Only the pages on which some entity holds the key take memory.
#pragma once

#include <bitset>
#include <vector>

#include "messages/layouts/scalar.hpp"
#include "messages/layouts/tree.hpp"

namespace muster::layouts {

template <class T>
class paged {
 public:
  const T* find(entity_id id) const {
    const auto index = id / page_size;
    return index < pages_.size() && pages_[index].held[id % page_size]
               ? &pages_[index].values[id % page_size]
               : nullptr;
  }

  void put(entity_id id, T content) {
    if (id / page_size >= pages_.size())
      pages_.resize(id / page_size + 1);
    auto& into = pages_[id / page_size];
    into.values.resize(page_size);
    into.values[id % page_size] = std::move(content);
    into.held.set(id % page_size);
  }

  void erase(entity_id id) {
    if (find(id) != nullptr)
      pages_[id / page_size].held.reset(id % page_size);
  }

  /// No entity from this one on holds the key.
  std::size_t end() const { return pages_.size() * page_size; }

 private:
  static constexpr entity_id page_size = 256;

  struct page {
    std::bitset<page_size> held;
    std::vector<T> values;
  };

  std::vector<page> pages_;
};

class column {
 public:
  explicit column(key_type type);

  bool holds(entity_id id) const;
  scalar get(entity_id id) const;
  /// The value is of the column's type, or nothing.
  void put(entity_id id, const scalar& content);
  std::size_t end() const;

  std::variant<paged<std::uint32_t>, paged<std::int64_t>, paged<double>, paged<long double>,
               paged<std::string>>
      cells;
};

}  // namespace muster::layouts
