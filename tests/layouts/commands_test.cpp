// muster layout, against a real hub.
#include <atomic>
#include <csignal>
#include <map>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

const std::string plan_text = R"(
[[cabinets]]
xname = "x[1-3]"
labels = { row = "2" }
[[cabinets]]
xname = "x4"
name = "Rack 4"
labels = { row = "B", position = "7" }
[[switches]]
xname = "x1c0w40"
name = "leaf"
[[nodes]]
xname = "x[1-2,4]c0s[5-6]b0n0"
name = "cn[1-6]"
switch = "leaf"
port = "p[1-6]"
)";

const std::string feed_text = R"(Root=mains
Key=W Type=uint32 Inherit=CHILDREN_SUM On=Feed Limit=Fuse
Key=Fuse Type=uint32
Key=F Type=float
Key=L Type=ldouble
Key=Note Type=string
Key=Extra Type=custom
Key=Fixed Type=boolean ReadOnly=yes
Entity=mains Type=Feed Fixed=yes Enclosed=a,b
Entity=a,b Type=Feed Fuse=100 Enclosed=x1c0s5b0n0,cn3,cn2,cn4
Entity=cn[1-4] W=10
)";

struct hub_with_feed : real_room {
  hub_with_feed() {
    start_hub();
    muster("plan import " + dir.write("plan.toml", plan_text));
    muster("layout load feed " + dir.write("feed.conf", feed_text));
  }

  std::int64_t watts(const std::string& entity, const std::string& options = "") {
    return json("layout get feed entity=" + entity + " W " + options)
        .items()
        .at(0)["values"]["W"]
        .integer();
  }
  std::string now() { return "--at seq:" + to_json(events().back()["seq"]); }
  std::string limit_events() {
    std::string text;
    for (const auto& event : events())
      if (event["type"].text().starts_with("layout.limit"))
        text += event["type"].text().substr(13) + " " + event["subject"].text() + ";";
    return text;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(commands_test, hub_with_feed)

BOOST_AUTO_TEST_CASE(show_prints_what_scontrol_printed_and_a_node_has_all_its_names) {
  BOOST_TEST(muster("layout show") == "feed,network,racking\n");
  BOOST_TEST(muster("layout show feed") == R"(Root=mains
Entity=mains Type=Feed W=40 Fixed=true Enclosed=a,b
Entity=a Type=Feed W=20 Fuse=100 Enclosed=cn[1,3]
Entity=b Type=Feed W=20 Fuse=100 Enclosed=cn[2,4]
)");
  muster("layout update feed entity=x1c0s5b0n0,cn1 w+=1 F=0.5");
  BOOST_TEST(muster("layout show feed entity=x1c0s5b0n0,nobody") ==
             "Entity=cn1 Type=Node W=11 F=0.500000\n");
  BOOST_TEST(json("layout show feed entity=* nolayout").items().at(0)["entities"].items().size() ==
             4U);
  BOOST_TEST(muster("layout show feed entity=b --tree") ==
             "b (Feed) W=20 Fuse=100\n└─ cn[2,4] (Node) W=10\n");
  BOOST_TEST(muster("layout show entity=cn1,cn3 ancestors") == R"(Layout=feed
Entity=a Type=Feed W=21 Fuse=100 Enclosed=cn[1,3]
Layout=network
Entity=leaf Type=Switch Enclosed=x[1-2,4]c0s[5-6]b0
Layout=racking
Entity=Row2 Type=Row x_coord=2 Enclosed=x[1-3]
)");
  BOOST_TEST(
      attempt("layout show feed entity=cn1,cn6 ancestors").errors.contains("layout feed: cn6"));
  BOOST_TEST(json("nodes @feed:a&@racking:Rack2").items().at(0)["name"].text() == "cn3");
  BOOST_TEST(attempt("layout load other " + dir.write("other", "Root=a\nEntity=a Type=Pipe\n"))
                 .errors.contains("other:2: a: the type is Feed in the layout feed"));
}

BOOST_AUTO_TEST_CASE(a_refused_update_changes_nothing) {
  const auto before = muster("layout export feed") + now();
  for (const auto& [line, cause] : {std::pair{"entity=cn1,cn9 W=1", "not in the layout feed: cn9"},
                                    {"entity=cn1,a W=1", "a: W is derived"},
                                    {"entity=cn1 W=1 Volts=2", "unknown key Volts"},
                                    {"entity=cn1 W=1 Fixed=no", "Fixed is read-only"},
                                    {"entity=cn[1-2] W/=2,0", "cn2: W: division by zero"},
                                    {"entity=cn1 W-=11", "10 - 11 overflows a uint32"},
                                    {"entity=cn1 W=4294967290", "a: W would overflow a uint32"},
                                    {"entity=cn1 F*=2", "F has no value"},
                                    {"entity=cn1 Enclosed=cn2", "values only"}}) {
    const auto refused = attempt(std::string{"layout update feed "} + line);
    BOOST_TEST(refused.status != 0);
    BOOST_TEST(refused.errors.contains(cause), refused.errors);
  }
  BOOST_TEST(muster("layout update feed entity=cn1 W=500 --dry-run").contains("3 values would"));
  BOOST_TEST(muster("layout export feed") + now() == before);
  muster("layout update feed entity=cn2 W*=2");
  BOOST_TEST(events().back()["data"]["values"].items().back()["to"].integer() == 50);
}

BOOST_AUTO_TEST_CASE(derived_values_wait_while_the_automatic_update_is_off) {
  muster("layout autoupdate feed off");
  muster("layout update feed entity=cn1 W+=5");
  stop_hub(SIGKILL);
  start_hub();
  const auto stale = now();
  BOOST_TEST(watts("cn1") == 15);
  BOOST_TEST(watts("mains") == 40);
  BOOST_TEST(watts("mains", "--recompute") == 45);
  BOOST_TEST(watts("mains", stale) == 40);
  muster("layout update feed entity=cn1 W+=5 --recompute");
  BOOST_TEST(watts("mains") == 50);
  muster("layout update feed entity=cn2 W=0");
  muster("layout autoupdate feed on");
  BOOST_TEST(watts("mains") == 40);
}

BOOST_AUTO_TEST_CASE(an_export_comes_back_exactly) {
  BOOST_TEST(run({"muster", "layout", "update", "feed", "entity=cn1", "F=1", "F/=3", "L=1", "L/=3",
                  R"(Note=say "a, b" #1)", R"(Extra={"k": [1.5, "x y"]})"})
                 .errors == "");
  const auto text = muster("layout export feed");
  BOOST_TEST(text.contains(R"(F=0.33333334 L=0.33333333333333333334 Note="say \"a, b\" #1")"),
             text);
  muster("layout export feed " + dir / "state.zst");
  BOOST_TEST(content_of(dir / "state.zst").starts_with("\x28\xb5\x2f\xfd"));
  muster("layout remove feed --yes");
  muster("layout import feed " + dir / "state.zst");
  BOOST_TEST(muster("layout export feed") == text);
  muster("layout import feed " + dir.write("some", "Entity=cn[1-2] W=1,2 Fixed=no\n"));
  BOOST_TEST(watts("mains") == 23);
  BOOST_TEST(
      attempt("layout import feed " + dir.write("cut", content_of(dir / "state.zst").substr(0, 40)))
          .errors.contains("cut short"));
}

BOOST_AUTO_TEST_CASE(a_word_is_one_value_and_survives_an_export) {
  const auto note = [&] {
    return json("layout get feed entity=cn1 Note").items().at(0)["values"]["Note"].text();
  };
  for (const std::string text : {"5\u00a0kW", "[old] W=1", "{a} b", "a[b", "a#b", "a\\", ""}) {
    BOOST_TEST(run({"muster", "layout", "update", "feed", "entity=cn1", "Note=" + text}).errors ==
               "");
    muster("layout import feed " + dir.write("state", muster("layout export feed")));
    BOOST_TEST(note() == text);
  }
  BOOST_TEST(run({"muster", "layout", "update", "feed", "entity=cn1", "Note=a\nW=1"}).status != 0);
  BOOST_TEST(watts("cn1") == 10);
}

BOOST_AUTO_TEST_CASE(every_name_that_loads_can_be_asked_for) {
  muster("layout load site " + dir.write("site", R"(Root=Süd
Entity=Süd Type=Hall Enclosed=pdu(a)
Entity=pdu(a) Type=Strip Enclosed=cn2)"));
  BOOST_TEST(muster("layout show site entity=Süd nolayout") ==
             "Entity=Süd Type=Hall Enclosed=pdu(a)\n");
  BOOST_TEST(muster("layout show site entity=pdu(a) type=Hall ancestors").contains("Entity=Süd"));
}

BOOST_AUTO_TEST_CASE(a_no_break_space_in_a_label_stays_out_of_the_names) {
  auto pasted = plan_text;
  pasted.replace(pasted.find("\"B\""), 3, "\"B\u00a01\"");
  muster("plan import --yes " + dir.write("plan.toml", pasted));
  const auto state = muster("layout export racking");
  BOOST_TEST(state.contains("Entity=RowB1 "), state);
  BOOST_TEST(muster("layout import racking " + dir.write("state", state)) == "0 values changed\n");
}

BOOST_AUTO_TEST_CASE(a_star_is_all_entities_in_every_command) {
  muster("layout update feed entity=* F=2");
  const auto all = json("layout get feed entity=* F");
  BOOST_TEST(all.items().size() == 7U);
  for (const auto& entity : all.items())
    BOOST_TEST(entity["values"]["F"].real(0) == 2);
  BOOST_TEST(muster("layout show feed entity=* ancestors").starts_with("Entity=mains "));
}

BOOST_AUTO_TEST_CASE(the_default_variant_is_no_other_one) {
  muster("layout load power/cpufreq --from-plan");
  BOOST_TEST(muster("layout show power") == muster("layout show power/cpufreq"));
  BOOST_TEST(attempt("layout remove power/default --yes").errors.contains("no layout power,"));
  BOOST_TEST(muster("layout show").contains("power/cpufreq"));
}

BOOST_AUTO_TEST_CASE(a_key_gets_no_type_that_would_lose_its_values) {
  const auto load_as = [&](const std::string& type) {
    return attempt("layout load own --from-plan --keys " + dir.write("keys", "Key=K Type=" + type));
  };
  BOOST_TEST(load_as("long").status == 0);
  muster("layout update own entity=Cluster K=70000");
  BOOST_TEST(load_as("uint16").errors.contains("K=70000"));
  BOOST_TEST(load_as("uint32").status == 0);
  BOOST_TEST(muster("layout get own entity=Cluster K").contains("70000"));
}

BOOST_AUTO_TEST_CASE(an_update_cannot_fill_the_memory_with_copies_of_a_text) {
  muster("layout load wide " + dir.write("wide", R"(Root=top
Key=Note Type=string
Entity=top Type=Top Enclosed=e[1-9000]
Entity=e[1-9000] Type=Leaf)"));
  BOOST_TEST(attempt("layout update wide entity=* Note=" + std::string(40'000, 'a'))
                 .errors.contains("more than 256 MiB"));
}

BOOST_AUTO_TEST_CASE(crossing_a_limit_raises_one_event_each_way) {
  muster("layout update feed entity=cn1 W=90");
  BOOST_TEST(limit_events() == "");
  muster("layout update feed entity=cn1 W+=1");
  stop_hub(SIGKILL);
  start_hub();
  muster("layout update feed entity=cn1 W+=1");
  BOOST_TEST(limit_events() == "exceeded a;");
  muster("layout update feed entity=a,b Fuse=200,19");
  muster("layout remove feed --yes");
  BOOST_TEST(limit_events() == "exceeded a;cleared a;exceeded b;cleared b;");
}

BOOST_AUTO_TEST_CASE(racking_follows_the_plan_and_keeps_what_was_set) {
  BOOST_TEST(muster("layout show racking entity=@racking:Rack4&cn6") ==
             "Entity=cn6 Type=Node x_coord=2 y_coord=7 z_coord=6\n");
  muster("layout update racking entity=RowB x_coord=9");
  BOOST_TEST(attempt("layout update racking entity=x4 x_coord=1").errors.contains("derived"));
  BOOST_TEST(muster("layout import racking " +
                    dir.write("state", muster("layout export racking"))) == "0 values changed\n");
  const auto before = now();
  muster("plan move cn1 x4c0s9b0n0 --yes");
  BOOST_TEST(muster("layout show racking entity=cn1").contains("x_coord=9 y_coord=7 z_coord=9"));
  BOOST_TEST(muster("layout show racking entity=cn1 " + before).contains("x_coord=2 y_coord=1"));
  BOOST_TEST(json("nodes @racking:Rack4").items().size() == 3U);
  muster("layout remove racking --yes");
  BOOST_TEST(muster("layout show racking entity=cn1").contains("x_coord=2 y_coord=7"));
}

BOOST_AUTO_TEST_CASE(sixteen_writers_lose_nothing_and_share_commits) {
  muster("layout update feed entity=cn1 W=0");
  const auto start = now();
  const auto url = client_info()["url"].text() + "/api/v1/layouts/update";
  std::atomic<int> acknowledged = 0;
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < 16; ++writer) {
    const auto token =
        json(fmt::format("token create w{} --role operator", writer))["token"].text();
    writers.emplace_back([&, token] {
      for (int count = 0; count < 1000; ++count) {
        const auto reply = http::fetch({.method = "POST",
                                        .url = url,
                                        .body = R"({"name":"feed","entity":"cn1","values":"W+=1"})",
                                        .headers = {"Authorization: Bearer " + token}});
        acknowledged += reply && reply->status == 200 ? 1 : 0;
      }
    });
  }
  writers.clear();
  BOOST_TEST(acknowledged == 16'000);
  BOOST_TEST(watts("cn1") == 16'000);
  std::map<std::string, int> by_writer;
  int shared = 0;
  for (const auto& event : events()) {
    by_writer[event["by"].text()] += event["type"].text() == "layout.updated" ? 1 : 0;
    shared += event["type"].text() == "layout.updated" && event["commit"] != event["seq"] ? 1 : 0;
  }
  BOOST_TEST(by_writer["w7"] == 1000);
  BOOST_TEST(shared > 0);
  stop_hub(SIGKILL);
  BOOST_TEST(watts("mains", "--store " + dir / "hub") == 16'030);
  BOOST_TEST(watts("mains", start + " --store " + dir / "hub") == 30);
}

BOOST_AUTO_TEST_CASE(the_example_loads_with_its_keys) {
  const auto example = source_path("config/examples/layouts/cooling");
  muster("layout load cooling " + example + ".conf --keys " + example + ".keys");
  muster("layout load cooling " + example + ".conf");
  BOOST_TEST(muster("layout show cooling entity=loop1").contains("HeatWatts=1501.000000"));
  BOOST_TEST(muster("layout show cooling entity=cn008").contains("Flow=15.000000"));
}

BOOST_AUTO_TEST_SUITE_END()
