// Resets and boot overrides against a scripted controller on loopback.
#include <future>

#include <boost/test/unit_test.hpp>

#include "runtime/http/server.hpp"
#include "runtime/redfish/client.hpp"
#include "tests/redfish/machine.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;

namespace {

template <class T>
std::expected<T, failure> await(const std::function<void(redfish::callback<T>)>& call) {
  const auto answer = std::make_shared<std::promise<std::expected<T, failure>>>();
  call([answer](std::expected<T, failure> done) { answer->set_value(std::move(done)); });
  return answer->get_future().get();
}

/// Its members are shared with the server's thread only while a test waits for a call.
struct scripted_power : machine {
  scripted_power() {
    offer("'ResetType@Redfish.AllowableValues': ['ForceOn', 'PowerCycle', 'PushPowerButton']");
    amend("Systems/S",
          "{'@odata.etag': '7', 'Boot': {'BootSourceOverrideTarget': 'None',"
          " 'BootSourceOverrideMode': 'UEFI'}}");
  }

  void offer(std::string_view fields) {
    amend("Systems/S", fmt::format("{{'Actions': {{'#ComputerSystem.Reset': "
                                   "{{'target': '/redfish/v1/Odd/Reset', {}}}}}}}",
                                   fields));
  }

  http_reply handle(const http_request& request) {
    if (request.method == "GET") {
      const auto body = find(request.path);
      if (request.path.ends_with("AccountService") && !request.headers.contains("authorization"))
        return {.status = 401, .headers = {{"WWW-Authenticate", "Basic"}}};
      return {.status = body.is_null() ? 404U : 200U, .body = to_json(body)};
    }
    if (request.path.ends_with("Sessions"))
      return {.status = 405};
    changes.push_back(request);
    if (request.method == "PATCH" && status == 204 && applies)
      amend(request.path.substr(std::string_view{"/redfish/v1/"}.size()), request.body);
    return {.status = status};
  }

  auto reset(power_signal signal) {
    return await<receipt>([&](const auto& done) { caller.reset(to, "", signal, done); });
  }
  std::string boot(boot_device device) {
    const auto set =
        await<void>([&](const auto& done) { caller.set_next_boot(to, "", device, done); });
    return set ? "" : set.error().reason;
  }

  unsigned status = 204;
  bool applies = true;
  std::vector<http_request> changes;
  std::unique_ptr<http::server> server =
      http::server::start({.handle = [this](const http_request& request, const auto& reply) {
        reply(handle(request));
      }}).value();
  redfish::target to{fmt::format("http://127.0.0.1:{}", server->port()), "", {{"root", "secret"}}};
  redfish::client caller{{.retry_pause = 1ms}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(power_test, scripted_power)

BOOST_AUTO_TEST_CASE(a_reset_is_an_offered_type_sent_to_the_target_on_a_connection_of_its_own) {
  put("AccountService", "{'Id': 'AccountService'}");
  amend("", "{'AccountService': <AccountService>}");
  reset(power_signal::restart).value();
  BOOST_TEST(!reset(power_signal::shut_down));
  BOOST_REQUIRE(changes.size() == 1U);
  BOOST_TEST(changes[0].path + changes[0].body ==
             R"(/redfish/v1/Odd/Reset{"ResetType":"PowerCycle"})");
  BOOST_TEST(changes[0].number_on_connection == 1U);
  BOOST_TEST(changes[0].headers.contains("authorization"));
  BOOST_TEST(!changes[0].headers.contains("if-match"));
}

BOOST_AUTO_TEST_CASE(no_status_has_a_reset_sent_again) {
  using enum receipt::kind;
  for (const auto& [given, meant] : std::map<unsigned, receipt::kind>{
           {202, accepted}, {401, declined}, {409, declined}, {500, unknown}, {503, declined}}) {
    status = given;
    changes.clear();
    BOOST_TEST((reset(power_signal::on).value().what == meant), given);
    BOOST_TEST(changes.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(one_of_several_nodes_is_never_guessed) {
  fill("Systems", {{"A", "{'SystemType': 'Physical'}"}, {"B", "{'SystemType': 'Physical'}"}});
  BOOST_TEST(reset(power_signal::on).error().reason == "the controller has 2 nodes instead of one");
  BOOST_TEST(changes.empty());
}

BOOST_AUTO_TEST_CASE(a_boot_override_keeps_the_mode_and_goes_where_it_is_writable) {
  put("Pending", "{'Boot': {'BootOrder': []}}");
  amend("Systems/S", "{'@Redfish.Settings': {'SettingsObject': <Pending>}}");
  BOOST_TEST(boot(boot_device::pxe) == "");
  BOOST_TEST(changes.at(0).path == "/redfish/v1/Systems/S");
  BOOST_TEST(changes.at(0).headers["if-match"] == "7");
  BOOST_TEST(changes.at(0).body.contains(R"("BootSourceOverrideMode":"UEFI")"));
  put("Pending", "{'Boot': {'BootSourceOverrideTarget': null}}");
  BOOST_TEST(boot(boot_device::disk) == "");
  BOOST_TEST(changes.at(1).path == "/redfish/v1/Pending");
  applies = false;
  BOOST_TEST(boot(boot_device::cd) ==
             "cannot set the boot device: the controller does not show it");
}

BOOST_AUTO_TEST_SUITE_END()
