#include "messages/layouts/tally.hpp"

#include <algorithm>
#include <cmath>

namespace muster::layouts {
namespace {

template <class T>
T combined(inheritance mode, T left, T right) {
  return mode == inheritance::children_min   ? std::min(left, right)
         : mode == inheritance::children_max ? std::max(left, right)
                                             : left + right;
}

/// `item(index)` gives a pointer to a number, or null.
template <class Wide>
subtotal reduce(inheritance mode, std::size_t first, std::size_t end, const auto& item) {
  subtotal made;
  Wide total = 0;
  for (auto index = first; index < end; ++index) {
    if (const auto* number = item(index, made)) {
      total = made.has_any ? combined<Wide>(mode, total, *number) : *number;
      made.has_any = true;
    }
  }
  if constexpr (std::floating_point<Wide>)
    made.real = total;
  else
    made.whole = total;
  return made;
}

subtotal of_children(const tally_source& from, std::size_t first, std::size_t end) {
  const auto read = [&]<class T>(const paged<T>& values) -> subtotal {
    if constexpr (std::is_arithmetic_v<T>) {
      using wide = std::conditional_t<std::integral<T>, wide_integer, long double>;
      const auto* fallback =
          from.fallback == nullptr ? nullptr : &std::get<paged<T>>(from.fallback->cells);
      return reduce<wide>(from.mode, first, end, [&](std::size_t index, subtotal& made) {
        const auto child = static_cast<entity_id>(from.first + index);
        const auto* found = values.find(child);
        if (found == nullptr && fallback != nullptr)
          found = fallback->find(child);
        made.has_infinite = made.has_infinite || (found != nullptr && std::isinf(*found));
        return found;
      });
    } else {
      return {};
    }
  };
  return std::visit(read, from.values.cells);
}

template <class Wide>
subtotal of_blocks(inheritance mode, const std::vector<subtotal>& blocks, std::size_t first,
                   Wide subtotal::* number) {
  const auto end = std::min(first + tally::block_size, blocks.size());
  return reduce<Wide>(mode, first, end, [&](std::size_t index, subtotal& made) {
    made.has_infinite = made.has_infinite || blocks[index].has_infinite;
    return blocks[index].has_any ? &(blocks[index].*number) : nullptr;
  });
}

}  // namespace

subtotal tally::of_few(const tally_source& from) {
  return of_children(from, 0, from.count);
}

tally::tally(const tally_source& from) {
  for (std::size_t size = from.count; size > 1;) {
    size = (size + block_size - 1) / block_size;
    levels_.emplace_back(size);
    for (std::size_t block = 0; block < size; ++block)
      gather(from, levels_.size() - 1, block);
  }
}

void tally::refresh(const tally_source& from, entity_id child) {
  std::size_t index = child - from.first;
  for (std::size_t level = 0; level < levels_.size(); ++level)
    gather(from, level, index /= block_size);
}

void tally::gather(const tally_source& from, std::size_t level, std::size_t block) {
  const auto first = block * block_size;
  auto& into = levels_[level][block];
  if (level == 0)
    into = of_children(from, first, std::min<std::size_t>(first + block_size, from.count));
  else if (std::holds_alternative<paged<double>>(from.values.cells) ||
           std::holds_alternative<paged<long double>>(from.values.cells))
    into = of_blocks(from.mode, levels_[level - 1], first, &subtotal::real);
  else
    into = of_blocks(from.mode, levels_[level - 1], first, &subtotal::whole);
}

}  // namespace muster::layouts
