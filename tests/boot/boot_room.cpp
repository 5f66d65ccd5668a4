#include "tests/boot/boot_room.hpp"

#include <csignal>

#include <boost/test/unit_test.hpp>

#include "runtime/http/fetch.hpp"
#include "storage/journal.hpp"

namespace muster::test {

const std::string boot_room::sheet = R"(xname,name,nid,role,groups,mac,ip
x3000c0s1b0n0,cn1,1,Compute,,02:00:00:00:00:01,192.0.2.11
x3000c0s2b0n0,cn2,2,Compute,red,02:00:00:00:00:02,192.0.2.12
x3000c0s3b0n0,cn3,3,Compute,red,02:00:00:00:00:03,192.0.2.13
x3000c0s4b0n0,cn4,4,Compute,,,192.0.2.14
x3000c0s5b0n0,login1,,Service,,02:00:00:00:00:05,
)";

void boot_room::start_with_plan(const std::string& config) {
  start_hub(config);
  muster("plan import " + dir.write("plan.csv", sheet));
}

void boot_room::add_image(const std::string& name, const std::string& content) {
  muster("image add " + dir.write(name, content));
}

void boot_room::change_store(const std::function<void(storage::transaction&)>& change) {
  BOOST_REQUIRE(stop_hub(SIGTERM) == 0);
  {
    const auto store = storage::store::open(dir / "hub", storage::store::access::write).value();
    BOOST_REQUIRE(
        storage::journal{*store}.update_and_wait<bool>("test", [&](storage::transaction& open) {
          change(open);
          open.emit("test.changed", "s0", {});
          return true;
        }));
  }
  start_hub(content_of(dir / "muster.toml"));
}

http_reply boot_room::get(const std::string& target, const std::string& source) const {
  return http::fetch({.url = client_info()["boot"].text() + target, .source = source}).value();
}

std::string boot_room::script(const std::string& query, const std::string& source) const {
  const auto reply = get("/boot/script?" + query, source);
  BOOST_REQUIRE_MESSAGE(reply.status == 200, query << ": " << reply.body);
  return reply.body;
}

std::string boot_room::refusal(const words& arguments, int status) {
  words line{"muster"};
  line.insert(line.end(), arguments.begin(), arguments.end());
  const auto ran = run(line);
  BOOST_TEST(ran.status == status, join(line, " ")
                                       << ": status " << ran.status << ": " << ran.errors);
  return ran.errors;
}

}  // namespace muster::test
