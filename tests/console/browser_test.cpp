#include <csignal>

#include "tests/console/programs.hpp"
#include "tests/incidents/sick_room.hpp"
#include "tools/browser/browser.hpp"

using namespace muster;
using namespace muster::test;

namespace {

const std::string enter = "\ue007";
const std::string home = "\ue011";
const std::string right = "\ue014";
const std::string markup = "<img src=x onerror=alert(1)><b id=injected>";

std::string css(const std::string& selector) {
  return fmt::format("document.querySelector({})", to_json(selector));
}

std::string button(const std::string& label, const std::string& within = "main") {
  return fmt::format(
      "[...document.querySelectorAll('{} button')].find((one) => one.textContent === {} && "
      "!one.disabled)",
      within, to_json(label));
}

struct fixture : sick_room {
  void log_in(const std::string& options = "") {
    page.open(json("console " + options)["url"].text());
    await_text(".chips", "32 up");
  }

  void go(const std::string& place) { page.run(fmt::format("location.hash = {}", to_json(place))); }

  std::string text_of(const std::string& selector) {
    return page.run(fmt::format("return {}?.textContent ?? ''", css(selector))).text();
  }

  void await_text(const std::string& selector, const std::string& phrase) {
    wait_until(selector + " shows " + phrase, [&] { return text_of(selector).contains(phrase); });
  }

  /// A live view may replace the element between finding and clicking it.
  void click(const std::string& element) {
    wait_until(element + " is clicked", [&] {
      try {
        page.click(element);
        return true;
      } catch (const std::runtime_error&) {
        return false;
      }
    });
  }

  void search(const std::string& text) {
    page.run(css("#search") + ".value = ''");
    page.type(css("#search"), text + enter);
  }

  std::int64_t count(const std::string& selector) {
    return page.run(fmt::format("return document.querySelectorAll({}).length", to_json(selector)))
        .integer();
  }

  browser page{dir.path()};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(browser_test, *needs(browser::driver_path))

BOOST_FIXTURE_TEST_CASE(an_operator_finds_a_node_sees_it_fail_goes_back_and_reboots_some, fixture) {
  start();
  log_in();
  search(serial_at("x1000c0s1b0n0d3"));
  await_text("h1", "cn5");
  BOOST_TEST(text_of("mark") == serial_at("x1000c0s1b0n0d3"));
  await_text("#summary", "Ready and up");
  const auto well = events().size();

  sim("fail-check cn5 Memory");
  attempt("health run cn5");
  await_text("#summary", "admindown: Memory");
  await_text(".story", "The check Memory failed");

  go(fmt::format("#/node/cn5?at=seq:{}", well));
  await_text("#summary", "Ready and up");
  await_text("#banner", "This is the past");
  BOOST_TEST(count("button.action") == 0);
  click(css("footer a"));
  await_text("#view-compare table", "admindown");
  go("#/room");
  await_text(".chips", "1 admindown");
  await_text(".troubles", "Memory");
  page.type(css("#time"), home);
  await_text("#view-room", "The plan has no nodes");
  click(button("Back to now", "footer"));
  await_text(".chips", "1 admindown");

  page.type(css(".cells canvas"), " " + right + " ");
  click(css(".chip[data-key=admindown]"));
  click(button("Select these 1"));
  await_text(".selection", "3 nodes selected");
  click(button("Reboot"));
  await_text("dialog", "cn[1-2,5]");
  await_text("dialog", "No job runs on them");
  click(button("Reboot", "dialog"));
  BOOST_TEST(json("queue --all").items().empty(), "it wants a reason");
  page.type(css("dialog input"), "new kernel" + enter);
  BOOST_TEST(
      await_why("cn2", "was done").contains("local asked for reboot, as request 2: new kernel"));
  BOOST_TEST(json("queue --all").items().size() == 3U);

  for (const auto& [place, phrase] :
       std::map<std::string, std::string>{{"incidents", "No incident is open"},
                                          {"repairs", "The breaker is closed"},
                                          {"layouts", "feed4"},
                                          {"fabric", "No InfiniBand"},
                                          {"jobs", "No job is running"},
                                          {"events", "request.donecn2"}}) {
    go("#/" + place);
    await_text("#view-" + place, phrase);
  }
  search("cn[3-6]");
  await_text(".chips", "Select these 4");
  BOOST_TEST(page.run("return [...document.querySelectorAll('.chip b')]"
                      ".reduce((sum, one) => sum + Number(one.textContent), 0)")
                 .integer() == 4);
  search(json("show cn9")["interfaces"].items().at(0)["mac"].text());
  await_text("h1", "cn9");

  muster("queue pause");
  muster("request reboot cn[20-29] --yes");
  go("#/repairs");
  await_text("#view-repairs", "cn[20-29]");
  BOOST_TEST(page.errors() == words{}, boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(hardware_is_approved_and_a_viewer_sees_text_and_no_action, fixture) {
  discover("[discovery]\napproval = true\n");
  const auto link = json("console")["url"].text();
  page.open(link);
  await_text(".chips", "8 empty");
  go("#/discovery");
  click(button("Approve all"));
  await_text("dialog", "cn8");
  click(button("Approve all", "dialog"));
  await_text("#view-discovery", "Nothing waits");
  BOOST_TEST(node("cn8")["state"].text() == "On");

  click(button("Log out", "header"));
  await_text(".login", "muster console");
  page.open(link);
  await_text(".login", "has been used");

  BOOST_REQUIRE(run({"muster", "health", "down", "cn1", "--reason", markup}).status == 0);
  page.open(json("console --viewer")["url"].text());
  await_text(".chips", "1 admindown");
  click(button("Select all"));
  await_text(".selection", "8 nodes selected");
  BOOST_TEST(count("button.action") == 0);
  for (const std::string place : {"events", "node/cn1"}) {
    go("#/" + place);
    await_text("#view-" + place.substr(0, place.find('/')), markup);
    BOOST_TEST(count("#injected, main img, button.action") == 0);
  }
  BOOST_CHECK_THROW(page.run("document.body.innerHTML = '<i>'"), std::runtime_error);

  page.run(
      "const real = fetch; window.fetch = async (url, ...rest) => url === '/readyz' ? "
      "new Response('', {status: 503}) : real(url, ...rest)");
  await_text("#banner", "This hub takes no changes");

  hub->signal(SIGKILL);
  await_text("#banner", "The link to the hub is lost");
}

BOOST_AUTO_TEST_SUITE_END()
