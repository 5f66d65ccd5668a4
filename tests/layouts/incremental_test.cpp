// Random trees, keys and updates, against a full pass over the same inputs.
#include <cmath>
#include <random>

#include <rapidcheck.h>
#include <boost/test/unit_test.hpp>

#include "tests/layouts/reading.hpp"

using namespace muster;
using namespace muster::layouts;
using namespace muster::test;

namespace {

struct random_layouts {
  std::mt19937_64 random;

  std::uint32_t below(std::size_t end) { return static_cast<std::uint32_t>(random() % end); }

  /// Floating values differ so much in size that the order of a sum matters.
  scalar any_value(key_type type) {
    if (is_integer(type))
      return fit(type, wide_integer{below(below(20) == 0 ? 70'000 : 200)} - 20).content;
    const auto digits = static_cast<long double>(static_cast<std::int64_t>(random()));
    return fit(type, std::ldexp(digits, static_cast<int>(below(120)) - 120), false).content;
  }

  /// Any key may refer to itself or to one before it.
  layout_spec any_spec(key_type type) {
    layout_spec spec{.keys = {{"k0", type}}};
    while (spec.keys.size() < 7) {
      const auto mode = static_cast<inheritance>(below(10));
      spec.keys.push_back({fmt::format("k{}", spec.keys.size()), type, mode,
                           fmt::format("k{}", below(spec.keys.size() + 1)),
                           mode < inheritance::children_count && below(2) == 0});
      if (below(2) == 0)
        spec.keys.back().on = {"A"};
    }
    return spec;
  }

  /// Nothing is derived yet. Some parents have hundreds of children.
  layout any_layout(key_type type) {
    sketch made{key_table::compile(any_spec(type)).value()};
    const auto size = 1 + below(below(4) == 0 ? 700 : 40);
    for (entity_id id = 0; id < size; ++id) {
      made.add(fmt::format("e{}", id), below(2) == 0 ? "A" : "B");
      if (id > 0)
        made.adopt(below(2) == 0 ? 0 : below(id), id);
      for (auto& values : made.columns)
        if (below(2) == 0)
          values.put(id, any_value(type));
    }
    return made.finish(root_entity);
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(incremental_test)

BOOST_AUTO_TEST_CASE(after_any_updates_the_values_are_those_of_a_full_pass) {
  BOOST_TEST(rc::check([](std::uint64_t seed) {
    random_layouts make{std::mt19937_64{seed}};
    const auto type = static_cast<key_type>(1 + make.below(6));
    const auto start = make.any_layout(type);
    auto incremental = start;
    incremental.recompute();
    const auto body = body_of(start);
    std::map<cell, scalar> latest;
    for (int round = 0; round < 60; ++round) {
      std::vector<cell_value> inputs(1 + make.below(4));
      for (auto& input : inputs)
        input = {{make.below(start.shape().size()), make.below(2) * make.below(7)},
                 make.any_value(type)};
      const auto done = incremental.set(inputs);
      if (make.below(5) == 0)
        incremental.undo(done);
      else
        for (const auto& [where, content] : inputs)
          latest[where] = content;
    }
    sketch fresh{start.keys()};
    for (entity_id id = 0; id < start.shape().size(); ++id)
      for (key_id key = 0; key < start.keys().size(); ++key)
        fresh.columns[key].put(
            id, latest.contains({id, key}) ? latest[{id, key}] : start.get({id, key}));
    layout full{fresh.keys, std::make_shared<const tree>(start.shape()), fresh.columns};
    full.recompute();
    RC_ASSERT(lines_of(incremental) == lines_of(full));

    const auto text = state_text("own", {.spec = full.keys().spec()}, full);
    if (const auto again = layout_in(text); again || !again.error().message.contains("overflows"))
      RC_ASSERT(lines_of(again) == lines_of(full));
    RC_ASSERT(lines_of(layout_from(body, start.keys())) == lines_of(start));
  }));
}

BOOST_AUTO_TEST_CASE(a_sum_and_a_minimum_recover_and_only_the_path_to_the_root_changes) {
  auto whole = layout_in(R"(Root=top
Key=sum Type=double Inherit=CHILDREN_SUM On=T
Key=least Type=double Inherit=CHILDREN_MIN Ref=sum On=T Nested=yes
Entity=top Type=T Enclosed=r[1-2]
Entity=r[1-2] Type=T Enclosed=n[1-2000]
Entity=n[1-2000] Type=T sum=0.25)")
                   .value();
  const cell leaf{whole.shape().names.find("n777").value(), 0};
  const auto set = [&](long double number) {
    return whole.set(std::vector{cell_value{leaf, number}}).before.size();
  };
  BOOST_TEST(set(-std::ldexp(1.0L, 900)) == 5U);
  BOOST_TEST(set(0.25L) == 5U);
  BOOST_TEST(set(0.25L) == 0U);
  BOOST_TEST(values_text(whole, root_entity, true) == " sum=500 least=250");
}

BOOST_AUTO_TEST_SUITE_END()
