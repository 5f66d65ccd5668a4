// A nodeset is a number tree for each shape of name. This file evaluates expressions over them.
#include "messages/nodeset.hpp"

#include <algorithm>
#include <utility>

#include "messages/text.hpp"

namespace muster {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

/// The builder's fast path: appends the numbers of a name that has the given shape.
bool take_numbers(std::string_view name, std::string_view shape, std::vector<number_key>& numbers) {
  const auto* at = name.begin();
  for (const char expected : shape) {
    if (!is_digit(expected)) {
      if (at == name.end() || *at != expected)
        return false;
      ++at;
      continue;
    }
    const auto* const start = at;
    number_key key = 0;
    for (; at != name.end() && is_digit(*at); ++at)
      key = key * 10 + static_cast<number_key>(*at - '0' + 1);
    if (at == start || static_cast<std::size_t>(at - start) > max_number_digits)
      return false;
    numbers.push_back(key);
  }
  return at == name.end();
}

struct expansion {
  const std::vector<std::string_view>& texts;
  const number_tree::folding& folded;
  const std::function<void(std::string_view)>& visit;
  std::string name;

  void run(const std::vector<std::uint32_t>& product, std::size_t level) {
    name += texts[level];
    if (level == product.size())
      return visit(name);
    const auto length = name.size();
    for (const auto& each : folded.factors[product[level]]) {
      for (auto key = each.first; key <= each.last; ++key) {
        name.resize(length);
        append_number(name, key);
        run(product, level + 1);
      }
    }
  }
};

}  // namespace

/// Gathers each run of terms that all unite or all subtract into one operand, so that a long list
/// costs no more than sorting it.
class nodeset_parser {
 public:
  explicit nodeset_parser(const group_resolver& groups) : groups_{groups} {}

  result<nodeset> run(std::string_view expression) {
    term_reader reader{expression};
    while (const auto term = reader.next()) {
      if (term->op != op_ || op_ == set_operator::intersect || op_ == set_operator::toggle) {
        if (const auto done = apply_operand(); !done)
          return pass(done);
        op_ = term->op;
      }
      if (reader.is_plain())
        names_.add(term->text);
      else if (const auto done = add_term(term->text); !done)
        return pass(done);
    }
    auto done = reader.status();
    if (done)
      done = apply_operand();
    if (done)
      done = whole_.check_size();
    if (!done)
      return pass(done);
    return std::move(whole_);
  }

 private:
  result<nodeset> evaluate(std::string_view term) {
    if (term.starts_with('@') && !groups_)
      return fail("the group {} is known only to a hub", printable(term));
    if (term.starts_with('@'))
      return groups_(term.substr(1));
    auto parsed = parse_pattern(term, intervals_left_);
    if (!parsed)
      return pass(parsed);
    nodeset set;
    set.shapes_.emplace(std::move(parsed->shape), number_tree::product(parsed->numbers));
    return set;
  }

  /// Unites sets in pairs, as a binary counter carries.
  result<> add_term(std::string_view term) {
    auto set = evaluate(term);
    if (!set)
      return pass(set);
    sets_.push_back(std::move(*set));
    work_left_ += work_per_term;
    result<> done;
    for (auto count = ++set_count_; done && count % 2 == 0; count /= 2)
      done = unite_last_two();
    return done;
  }

  result<> unite_last_two() {
    auto last = std::move(sets_.back());
    sets_.pop_back();
    return sets_.back().apply(set_operator::unite, std::move(last), work_left_);
  }

  result<> apply_operand() {
    sets_.push_back(names_.build());
    while (sets_.size() > 1)
      if (auto done = unite_last_two(); !done)
        return done;
    auto operand = std::move(sets_.back());
    sets_.clear();
    set_count_ = 0;
    return whole_.apply(op_, std::move(operand), work_left_);
  }

  /// A long list may take time in proportion to its length.
  static constexpr std::uint64_t work_per_term = 256;

  const group_resolver& groups_;
  nodeset whole_;
  set_operator op_ = set_operator::unite;
  nodeset_builder names_;
  std::vector<nodeset> sets_;
  std::uint64_t set_count_ = 0;
  std::uint64_t intervals_left_ = max_nodeset_intervals;
  std::uint64_t work_left_ = max_nodeset_work;
};

bool nodeset::shape_order::operator()(std::string_view left, std::string_view right) const {
  const auto rank = [](char letter) {
    return letter == '0' ? -1 : static_cast<unsigned char>(letter);
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

result<nodeset> nodeset::parse(std::string_view expression, const group_resolver& groups) {
  return nodeset_parser{groups}.run(expression);
}

std::uint64_t nodeset::size() const {
  std::uint64_t total = 0;
  for (const auto& [shape, tree] : shapes_)
    total += tree.size();
  return total;
}

bool nodeset::contains(std::string_view name) const {
  std::string shape;
  std::vector<number_key> numbers;
  split_name(name, shape, numbers);
  const auto found = shapes_.find(shape);
  return found != shapes_.end() && found->second.contains(numbers);
}

void nodeset::for_each(const std::function<void(std::string_view)>& visit) const {
  for (const auto& [shape, tree] : shapes_) {
    const auto texts = texts_of(shape);
    const auto folded = tree.fold();
    for (const auto& product : folded.products)
      expansion{texts, folded, visit}.run(product, 0);
  }
}

std::string nodeset::to_string() const {
  std::string out;
  for (const auto& [shape, tree] : shapes_) {
    const auto texts = texts_of(shape);
    const auto folded = tree.fold();
    std::vector<std::string> factors(folded.factors.size());
    for (std::size_t index = 0; index < factors.size(); ++index)
      append_intervals(factors[index], folded.factors[index]);
    for (const auto& product : folded.products) {
      if (!out.empty())
        out += ',';
      for (std::size_t level = 0; level < product.size(); ++level)
        out.append(texts[level]).append(factors[product[level]]);
      out += texts.back();
    }
  }
  return out;
}

result<nodeset> nodeset::combine(set_operator op, const nodeset& other) const {
  auto combined = *this;
  auto work_left = max_nodeset_work;
  auto done = combined.apply(op, other, work_left);
  if (done)
    done = combined.check_size();
  if (!done)
    return pass(done);
  return combined;
}

result<> nodeset::apply(set_operator op, nodeset other, std::uint64_t& work_left) {
  const bool adds = op == set_operator::unite || op == set_operator::toggle;
  if (adds && shapes_.size() < other.shapes_.size())
    shapes_.swap(other.shapes_);
  if (op == set_operator::intersect)
    std::erase_if(shapes_, [&](const auto& entry) { return !other.shapes_.contains(entry.first); });
  for (auto& [shape, tree] : other.shapes_) {
    const auto mine = shapes_.find(shape);
    if (mine == shapes_.end()) {
      if (adds)
        shapes_.emplace(shape, std::move(tree));
      continue;
    }
    auto combined = number_tree::combine(mine->second, op, tree, work_left);
    if (!combined)
      return fail("the nodeset is too intricate: its operators pass over more than {} intervals",
                  max_nodeset_work);
    if (combined->empty())
      shapes_.erase(mine);
    else
      mine->second = std::move(*combined);
  }
  return {};
}

result<> nodeset::check_size() const {
  auto names_left = max_nodeset_size;
  auto products_left = max_nodeset_intervals;
  for (const auto& [shape, tree] : shapes_) {
    const auto names = tree.size();
    const auto products = tree.product_count();
    if (names > names_left)
      return fail("the nodeset has more than {} names", max_nodeset_size);
    if (products > products_left)
      return fail("the nodeset is too intricate: it folds into more than {} patterns",
                  max_nodeset_intervals);
    names_left -= names;
    products_left -= products;
  }
  return {};
}

void nodeset_builder::add(std::string_view name) {
  const auto known = recent_.size();
  if (take_numbers(name, shape_, recent_))
    return;
  recent_.resize(known);
  file_recent();
  split_name(name, shape_, recent_);
}

void nodeset_builder::file_recent() {
  if (shape_.empty())
    return;
  auto& numbers = numbers_[shape_];
  if (numbers.empty())
    numbers.swap(recent_);
  else
    numbers.insert(numbers.end(), recent_.begin(), recent_.end());
  recent_.clear();
  shape_.clear();
}

nodeset nodeset_builder::build() {
  file_recent();
  nodeset set;
  for (auto& [shape, numbers] : std::exchange(numbers_, {}))
    set.shapes_.emplace(shape,
                        number_tree::of_rows(std::move(numbers), texts_of(shape).size() - 1));
  return set;
}

std::string fold(const std::vector<std::string>& names) {
  nodeset_builder builder;
  for (const auto& name : names)
    builder.add(name);
  return builder.build().to_string();
}

}  // namespace muster
