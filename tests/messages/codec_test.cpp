#include "messages/codec.hpp"

#include <boost/test/unit_test.hpp>

#include "messages/inventory.hpp"

using namespace muster;

BOOST_AUTO_TEST_SUITE(codec_test)

BOOST_AUTO_TEST_CASE(a_record_comes_back_as_it_was_written) {
  const inventory held{.parts = {{.kind = part_kind::dimm,
                                  .serial = "S1",
                                  .details = value::object{{"capacity_mib", 16384}, {"v", 2.0}}}},
                       .interfaces = {{.mac = "02:00:00:00:00:01", .host_link = true}},
                       .firmware = {{"BIOS", "1.2"}}};
  BOOST_CHECK(decode<inventory>(encode(held)).value() == held);
}

BOOST_AUTO_TEST_CASE(a_reader_skips_fields_that_it_does_not_know) {
  const auto newer = parse_json(R"({"colour": [1, {"a": 2}], "kind": "gpu", "serial": "S"})");
  const auto read = from_value<part>(newer.value()).value();
  BOOST_TEST(name_of(read.kind) == "gpu");
  BOOST_TEST(read.serial == "S");
}

BOOST_AUTO_TEST_CASE(wrong_types_huge_headers_and_trailing_bytes_are_refused) {
  BOOST_TEST(!from_value<part>(value::object{{"serial", 7}}));
  BOOST_TEST(!from_value<part>(value::object{{"kind", "toaster"}}));
  BOOST_TEST(!decode<value>("\xdd\xff\xff\xff\xff"));
  BOOST_TEST(!decode<value>("\x01\x01"));
  BOOST_TEST(!decode<value>(std::string(1000, '\x91') + "\x01"));
}

BOOST_AUTO_TEST_CASE(json_always_parses_whatever_bytes_the_text_holds) {
  BOOST_TEST(to_json("a\"\\\n\x1b\xff\xc3\xa9") == R"("a\"\\\n\u001b\ufffdé")");
  const std::string text = R"({"a":[1,-2.5,true,null],"b":{}})";
  BOOST_TEST(to_json(parse_json("\xef\xbb\xbf" + text).value()) == text);
  BOOST_TEST(!parse_json(std::string(100, '[') + std::string(100, ']')));
}

BOOST_AUTO_TEST_CASE(text_for_terminals_has_no_control_characters) {
  BOOST_TEST(printable("a\x1b[2J\xc2\x9b\xc3\xa9") == "a\\x1b[2J\\xc2\\x9bé");
}

BOOST_AUTO_TEST_SUITE_END()
