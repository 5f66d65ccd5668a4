// Nodesets, by example and against a plain set of strings.
#include "messages/nodeset.hpp"

#include <algorithm>
#include <random>
#include <set>

#include <rapidcheck.h>
#include <boost/test/unit_test.hpp>

using namespace muster;

namespace {

using name_set = std::set<std::string>;

std::string folded(std::string_view expression, const group_resolver& groups = {}) {
  const auto set = nodeset::parse(expression, groups);
  return set ? set->to_string() : set.error().message;
}

std::vector<std::string> expanded(const nodeset& set) {
  std::vector<std::string> names;
  set.for_each([&](std::string_view name) { names.emplace_back(name); });
  return names;
}

int pick(int lowest, int highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

/// A pattern, and its names worked out one by one.
std::pair<std::string, name_set> random_pattern() {
  std::string text;
  name_set names{""};
  for (int level = pick(1, 3); level > 0; --level) {
    const std::string before = pick(0, 5) == 0 ? "n1" : "n";
    const std::string after = pick(0, 7) == 0 ? "0" : "";
    const int width = pick(1, 2);
    const int first = pick(6, 11);
    const int last = first + pick(0, 4);
    const int step = pick(1, 2);
    text += fmt::format("{}[{:0{}}-{:0{}}/{}]{}", before, first, width, last, width, step, after);
    name_set longer;
    for (const auto& name : names)
      for (int number = first; number <= last; number += step)
        longer.insert(fmt::format("{}{}{:0{}}{}", name, before, number, width, after));
    names = longer;
  }
  return {text, names};
}

name_set model_of(char op, const name_set& left, const name_set& right) {
  name_set kept;
  for (const auto* side : {&left, &right}) {
    for (const auto& name : *side) {
      const bool both = left.contains(name) && right.contains(name);
      if (op == ',' || (op == '&' && both) || (op == '^' && !both) ||
          (op == '!' && !right.contains(name)))
        kept.insert(name);
    }
  }
  return kept;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(nodeset_test)

BOOST_AUTO_TEST_CASE(names_fold_with_their_padding) {
  BOOST_TEST(folded("db12 db10 db11 web db9") == "db[9-12],web");
  BOOST_TEST(folded("db07,db7,db007,db08") == "db[7,07-08,007]");
  BOOST_TEST(folded("db[97-99],db100,db[05-06]") == "db[05-06,97-100]");
  BOOST_TEST(folded("db[02-99],db100") == "db[02-99,100]");
  BOOST_TEST(folded("db[10-40/15]-ib") == "db[10,25,40]-ib");
}

BOOST_AUTO_TEST_CASE(digits_beside_a_range_are_part_of_its_numbers) {
  BOOST_TEST(folded("db2[9-10]") == "db[29,210]");
  BOOST_TEST(folded("db[4-5]00") == "db[400,500]");
}

BOOST_AUTO_TEST_CASE(several_dimensions_fold_into_products_with_the_largest_first) {
  BOOST_TEST(folded("a[1-4]b[1-2]!a1b1") == "a[2-4]b[1-2],a1b2");
  BOOST_TEST(expanded(*nodeset::parse("a[1-2]b[9-10]")) ==
             (std::vector<std::string>{"a1b9", "a1b10", "a2b9", "a2b10"}));
}

BOOST_AUTO_TEST_CASE(huge_sets_are_counted_and_combined_without_expansion) {
  const auto set =
      nodeset::parse("r[1-1000000]n[1-4000000000]!r[2-1000000]n[5-3999999999]").value();
  BOOST_TEST(set.size() == 4'004'999'995U);
  BOOST_TEST(set.contains("r7n4000000000"));
  BOOST_TEST(!set.contains("r7n5"));
  BOOST_TEST(set.combine(set_operator::intersect, *nodeset::parse("r9n[3-8]"))->to_string() ==
             "r9n[3-4]");
}

BOOST_AUTO_TEST_CASE(groups_are_resolved_and_operators_apply_from_the_left) {
  const group_resolver groups = [](std::string_view name) -> result<nodeset> {
    return name == "role:io-1.a" ? nodeset::parse("io[1-6]") : fail("no group {}", name);
  };
  BOOST_TEST(folded("@role:io-1.a ! io[2-5], io3 & io[1-3]", groups) == "io[1,3]");
  BOOST_TEST(folded("io1,@other", groups) == "no group other");
  BOOST_TEST(folded("@all") == "the group @all is known only to a hub");
  const auto terms = split_terms("a[1, 2] @g:x^b").value();
  BOOST_REQUIRE(terms.size() == 3);
  BOOST_TEST(terms[0].text == "a[1, 2]");
  BOOST_CHECK(terms[1].op == set_operator::unite && terms[1].text == "@g:x");
  BOOST_CHECK(terms[2].op == set_operator::toggle && terms[2].text == "b");
}

BOOST_AUTO_TEST_CASE(a_list_saved_on_windows_reads_like_any_other) {
  BOOST_TEST(folded("\ufeffn2\r\nn1\r\n\r\n") == "n[1-2]");
  BOOST_TEST(nodeset::parse(" \n")->empty());
  BOOST_TEST(folded("n1\nn$2\n") == "bad nodeset 'n$2' on line 2: a name cannot hold '$'");
}

BOOST_AUTO_TEST_CASE(malformed_and_oversized_expressions_are_refused) {
  for (const auto* text :
       {"n[1", "n1]", "n[]", "n[3-2]", "n[x]", "n[1-]", "n[-1]", "n[1,]", "n[1-4/0]", "n[2/2]",
        "n[01-2]", "n[1][2]", "n1,", "!n1", "n1,,n2", "@", "n[1-9999999999999999999]",
        "n[1-4000000000/2]", "a[1-9999999999]b[1-9999999999]"})
    BOOST_TEST(!nodeset::parse(text), text);
}

BOOST_AUTO_TEST_CASE(many_shuffled_names_fold_as_sorted_ones_do) {
  for (const auto* text :
       {"n[00001-20000]", "x[1-50]c[0-7]s[0-63]", "a[1,100000000000000]b[1-99,100000000000000]"}) {
    auto names = expanded(*nodeset::parse(text));
    std::ranges::shuffle(names, std::mt19937{1});
    BOOST_TEST(fold(names) == text);
  }
  BOOST_TEST(fold({"s1234567890123456789n2", "s1234567890123456789n1"}) ==
             "s1234567890123456789n[1-2]");
}

BOOST_AUTO_TEST_CASE(any_expression_agrees_with_a_plain_set) {
  BOOST_TEST(rc::check([] {
    auto [text, model] = random_pattern();
    name_set seen = model;
    for (int count = pick(0, 6); count > 0; --count) {
      const char op = ",,!!^&"[pick(0, 5)];
      const auto [term, names] = random_pattern();
      text += op + term;
      model = model_of(op, model, names);
      seen.insert(names.begin(), names.end());
    }
    RC_LOG() << text;
    const auto set = nodeset::parse(text).value();
    const auto names = expanded(set);
    RC_ASSERT(name_set(names.begin(), names.end()) == model);
    RC_ASSERT(names.size() == model.size() && set.size() == model.size());
    RC_ASSERT(std::ranges::all_of(
        seen, [&](const auto& name) { return set.contains(name) == model.contains(name); }));
    RC_ASSERT(fold({model.begin(), model.end()}) == set.to_string());
    RC_ASSERT(expanded(*nodeset::parse(set.to_string())) == names);
  }));
}

BOOST_AUTO_TEST_SUITE_END()
