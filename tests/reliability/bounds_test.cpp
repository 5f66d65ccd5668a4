// The limits of docs/limits.md that only devices, nodes or a very busy machine reach, at each and
// just past it. They are tried on the rules themselves, under a cap on this process's memory.
#include <filesystem>
#include <future>

#include <boost/test/unit_test.hpp>

#include "actors/boot/rules/image_changes.hpp"
#include "actors/cabling/rules/reception.hpp"
#include "actors/cluster/rules/followers.hpp"
#include "actors/fabric/programs.hpp"
#include "actors/fabric/rules/commits.hpp"
#include "actors/health/rules/scratch_roles.hpp"
#include "actors/monitoring/follower.hpp"
#include "actors/power/rules/operations.hpp"
#include "actors/remediation/rules/lanes.hpp"
#include "config/checks/arithmetic.hpp"
#include "config/checks/shell_words.hpp"
#include "messages/agent_link.hpp"
#include "messages/codec.hpp"
#include "messages/machine_report.hpp"
#include "messages/xname.hpp"
#include "runtime/artifacts/shelf.hpp"
#include "runtime/http/server.hpp"
#include "runtime/process/system.hpp"
#include "runtime/redfish/client.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"
#include "runtime/redfish/resources.hpp"
#include "runtime/redfish/turns.hpp"
#include "runtime/scheduler/scheduler.hpp"
#include "runtime/ssdp/message.hpp"
#include "storage/journal.hpp"
#include "tests/reliability/sizes.hpp"
#include "tests/support/scratch_dir.hpp"

using namespace muster;
using namespace muster::test;

namespace {

void check_limit(const char* what, std::size_t most,
                 const std::function<bool(std::size_t)>& is_taken) {
  BOOST_TEST(is_taken(most), what << ", at the limit");
  BOOST_TEST(!is_taken(most + 1), what << ", past it");
}

value link_to(const std::string& path) {
  return value::object{{"@odata.id", "/redfish/v1/" + path}};
}

/// Leaves every claim waiting.
struct no_effects final : cabling::reception_effects {
  void advance(cabling::claim_id /*id*/, cabling::claim /*asked*/,
               cabling::findings /*found*/) override {}
  void visit(std::optional<cabling::claim_id> /*id*/, visit_request /*wanted*/) override {}
  void probe(cabling::claim_id /*id*/, std::string /*origin*/) override {}
  void drop(std::string /*mac*/, std::string /*why*/) override {}
};

struct fixture {
  fixture() { BOOST_REQUIRE(cap_memory(0)); }

  template <class Decide>
  bool commit(const Decide& decide) {
    return storage::journal{*store}
        .update_and_wait<void>("test",
                               [&](storage::transaction& change) -> result<> {
                                 change.emit("test.step", "s0", {});
                                 return decide(change);
                               })
        .has_value();
  }

  /// A program that prints so many bytes, of which `end` are the last.
  std::string printer(const std::string& name, std::size_t size, const std::string& end) {
    // The odd first piece keeps a buffer that doubles from landing on the limit by luck.
    const auto path = dir.write(
        name, fmt::format("#!/bin/sh\nhead -c 15000 /dev/zero\nhead -c {} /dev/zero\ncat {}\n",
                          size - 15'000 - end.size(), dir.write("end", end)));
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

  scratch_dir dir;
  std::unique_ptr<storage::store> store =
      storage::store::open(dir / "store", storage::store::access::write).value();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bounds_test, fixture)

BOOST_AUTO_TEST_CASE(of_texts) {
  check_limit("an xname", 128, [](std::size_t size) {
    return normalize_xname("x" + repeated("0", size - 2) + "1").has_value();
  });
  check_limit("a fabric partition's name", 31, [&](std::size_t size) {
    storage::transaction change{store->latest(), "test"};
    const auto removed = fabric::edit_partition(change, {{{"name", letters(size)}}}, false, {});
    return removed.error().kind == error_kind::not_found;
  });
  check_limit("a check's arithmetic", 32, [](std::size_t size) {
    const auto nested = repeated("(", size - 1) + "7" + repeated(")", size - 1);
    return calculate(nested, [](auto) { return ""; }) == 7;
  });
  check_limit("a check's expansions", 16, [](std::size_t size) {
    const shell_variables none;
    return read_command("echo " + repeated("${a:-", size - 1) + "$b" + repeated("}", size - 1),
                        &none)
        .beyond_us.empty();
  });
}

BOOST_AUTO_TEST_CASE(of_a_redfish_walk) {
  using namespace redfish;
  const auto lists = [](std::size_t pages, std::size_t members) {
    resources from{"https://bmc.test"};
    const auto& all = from.list(link_to("All"));
    for (std::size_t page = 1; from.next(); ++page) {
      value::array links;
      for (std::size_t index = 0; page == 1 && index < members; ++index)
        links.push_back(link_to(fmt::format("All/{}", index)));
      value body = value::object{{"Id", "1"}, {"Members", links}};
      if (page < pages)
        body.set("@odata.nextLink", fmt::format("/redfish/v1/Page{}", page));
      from.take({.status = 200, .body = body});
    }
    return all.now == progress::read;
  };
  check_limit("members", 2048, [&](std::size_t size) { return lists(1, size); });
  check_limit("pages", 256, [&](std::size_t size) { return lists(size, 1); });
  const auto reads = [](std::size_t requests, std::size_t first_bytes) {
    resources from{"https://bmc.test"};
    const resource* last = nullptr;
    for (std::size_t index = 0; index < requests; ++index)
      last = &from.get(link_to(std::to_string(index)));
    while (from.next())
      from.take({.status = 200,
                 .body = value::object{{"Id", "1"}},
                 .bytes = std::exchange(first_bytes, 0)});
    return last != nullptr && last->is_read();
  };
  check_limit("requests", 8192, [&](std::size_t size) { return reads(size, 0); });
  check_limit("all replies", 64 * mib, [&](std::size_t size) { return reads(2, size); });
  check_limit("a link", 2048, [](std::size_t size) {
    return request_path("/" + letters(size - 1), "https://bmc.test").has_value();
  });
  BOOST_TEST(text_of(value{letters(257)}) == letters(256));
}

BOOST_AUTO_TEST_CASE(of_an_announcement) {
  const auto is_heard = [](const std::string& rest) {
    return ssdp::parse(rest).what == ssdp::message::kind::announcement;
  };
  const auto start =
      fmt::format("NOTIFY * HTTP/1.1\nNT: {}\nNTS: ssdp:alive\nAL: https://bmc/redfish/v1/\nX: ",
                  ssdp::service_type);
  check_limit("bytes", 8192,
              [&](std::size_t size) { return is_heard(start + letters(size - start.size())); });
  check_limit("lines", 64,
              [&](std::size_t size) { return is_heard(start + repeated("\nX: y", size - 5)); });
}

BOOST_AUTO_TEST_CASE(of_the_discovery_images_report) {
  const auto is_taken = [](std::size_t parts, std::size_t interfaces) {
    machine_report report{.mac = "02:00:00:00:00:0a", .boot = "0123456789abcdef"};
    for (std::size_t index = 0; index < parts; ++index)
      report.found.parts.push_back({.kind = part_kind::dimm,
                                    .location = fmt::format("d{}", index),
                                    .slot = std::to_string(index)});
    report.found.interfaces.resize(interfaces, {report.mac});
    return read_report(to_json(to_value(report))).has_value();
  };
  check_limit("parts", 256, [&](std::size_t size) { return is_taken(size, 1); });
  check_limit("interfaces", 64, [&](std::size_t size) { return is_taken(1, size); });
}

BOOST_AUTO_TEST_CASE(of_the_reports_that_wait) {
  no_effects effects;
  const cabling::mac_map switches;
  std::string refusal;
  cabling::reception desk{effects, switches};
  const auto report = [&](std::size_t machine) {
    const auto mac = fmt::format("02:00:00:00:{:02x}:{:02x}", machine / 256, machine % 256);
    desk.hear({{.mac = mac, .boot = "b"},
               "127.0.0.1",
               true,
               [&](const result<verdict>& told) {
                 if (!told && told.error().kind == error_kind::unavailable)
                   refusal = told.error().message;
               }},
              {});
  };
  for (std::size_t machine = 1; machine <= 20'000; ++machine)
    report(machine);
  // One that waits already may go on.
  report(1);
  BOOST_TEST(refusal == "");
  report(20'001);
  BOOST_TEST(refusal == "too many machines are reporting");
}

BOOST_AUTO_TEST_CASE(of_the_schedulers_listing) {
  const auto slurm = make_slurm({.programs = dir.path()});
  const auto list = [&](std::size_t size) {
    printer("squeue", size, "\n@|7|0|root|RUNNING|cn1\n");
    const auto jobs = slurm->jobs();
    return jobs ? jobs->at(0).user : jobs.error().message;
  };
  BOOST_TEST(list(256 * mib) == "root");
  BOOST_TEST(list(256 * mib + 1) == "squeue prints too much");
}

BOOST_AUTO_TEST_CASE(of_a_sweeps_report) {
  const auto report = fmt::format("{0}{1}{0}", fabric::report_mark, encode(fabric::sweep_report{}));
  const auto fault_at = [&](std::size_t size) {
    return fabric::run_sweep({.wrapper = {printer("wrapper", size, report)}}, {},
                             std::chrono::minutes{2}, {})
        .fault;
  };
  BOOST_TEST(fault_at(1024 * mib) == "");
  BOOST_TEST(fault_at(1024 * mib + 1) == "muster-sweep has printed more than 1073741824 bytes");
}

BOOST_AUTO_TEST_CASE(of_the_calls_to_controllers) {
  redfish::turns queue{redfish::options{}.controllers_at_once};
  for (redfish::turns::ticket call = 1; call <= 257; ++call)
    queue.add(call, redfish::turns::rank::ordinary);
  for (redfish::turns::ticket call = 1; call <= 256; ++call) {
    BOOST_REQUIRE(queue.next({}) == call);
    queue.heard(call, {});
  }
  const instant later{std::chrono::minutes{1}};
  queue.release_stalled(later);
  BOOST_TEST(!queue.next(later));
  queue.finished(1);
  BOOST_TEST(queue.next(later).value() == 257U);
}

BOOST_AUTO_TEST_CASE(of_the_connections_kept_to_controllers) {
  prepare_for_sockets();
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur / 4 < 1792) {
    BOOST_TEST_MESSAGE("SKIPPED: keeping 1,792 connections needs a limit of 7,168 open files");
    return;
  }
  std::atomic<int> opened = 0;
  // Each address of the loopback interface stands for a controller.
  const auto controllers =
      http::server::start({.host = "0.0.0.0",
                           .interface = "lo",
                           .timeout = std::chrono::minutes{5},
                           .handle =
                               [&](const http_request& request, const http::responder& respond) {
                                 opened += request.number_on_connection == 1 ? 1 : 0;
                                 respond({.body = "{}"});
                               }})
          .value();
  redfish::client caller{{}};
  const auto opened_for = [&](int first, int last) {
    for (int number = first; number <= last; ++number) {
      const auto answer = std::make_shared<std::promise<bool>>();
      caller.contact({fmt::format("http://127.78.{}.{}:{}", number / 200, 1 + number % 200,
                                  controllers->port())},
                     [answer](const auto& shown) { answer->set_value(shown.has_value()); });
      BOOST_REQUIRE(answer->get_future().get());
    }
    return opened.exchange(0);
  };
  BOOST_TEST(opened_for(1, 1792) == 1792);
  BOOST_TEST(opened_for(1, 1792) == 0);
  BOOST_TEST(opened_for(1793, 1793) == 1);
  BOOST_TEST(opened_for(17, 1793) == 0);
  BOOST_TEST(opened_for(1, 16) == 16);
}

BOOST_AUTO_TEST_CASE(of_an_agents_message) {
  check_limit("output", 256 << 10, [](std::size_t size) {
    const agent_message message{.executed = exec_report{.number = 1, .output = letters(size)}};
    return read_agent_message(encode(message)).has_value();
  });
  std::vector<check_result> failed(257, {.outcome = check_verdict::failed, .detail = letters(512)});
  failed.back().action = check_action::admindown;
  failed.back().detail += 'a';
  const auto kept = report_of(1, failed).results;
  BOOST_REQUIRE(kept.size() == 256U);
  BOOST_TEST(kept.front().detail == letters(509) + "...");
  BOOST_TEST(kept.back().detail == letters(512));
}

BOOST_AUTO_TEST_CASE(of_what_is_open_at_once) {
  check_limit("power operations", 1024, [&](std::size_t size) {
    storage::transaction change{store->latest(), "test"};
    bool is_taken = true;
    for (power::stored_operation one; size > 0; --size)
      is_taken &= power::begin_operation(change, one).has_value();
    return is_taken;
  });
  const auto shelf = artifacts::shelf::open(dir / "shelf", [](auto&) { return false; }).value();
  check_limit("uploads", 64, [&](std::size_t size) {
    std::vector<result<std::unique_ptr<artifacts::shelf::draft>>> drafts(size);
    std::ranges::generate(drafts, [&] { return shelf->begin(); });
    return drafts.back().has_value();
  });
  BOOST_TEST(std::filesystem::is_empty(dir / "shelf"));
}

BOOST_AUTO_TEST_CASE(of_what_is_stored) {
  const image_record image{letters(64), 1};
  BOOST_REQUIRE(commit([&](storage::transaction& change) {
    for (int number = 1; number < 10'000; ++number)
      change.put(fmt::format("image{}", number), image);
    return result<>{};
  }));
  check_limit("images", 10'000, [&](std::size_t size) {
    return commit([&](storage::transaction& change) -> result<> {
      const auto added = boot::add_image(change, fmt::format("image{}", size), image, false);
      return added ? result<>{} : pass(added);
    });
  });
  for (int number = 1; number <= 257; ++number) {
    const bool has_ports = commit([&](storage::transaction& change) -> result<> {
      scratch_record record{{.nodes = "x1c0s0b0n0"}};
      const auto port = health::free_ports(change.unchecked(), record.plan, {});
      if (!port)
        return pass(port);
      record.plan.port = *port;
      change.put(std::to_string(number), record);
      return {};
    });
    BOOST_TEST(has_ports == (number <= 256), "file system " << number);
  }
}

BOOST_AUTO_TEST_CASE(of_the_commands_of_actions) {
  const action_table actions{{"wide", {.command = "true", .max_nodes = 0, .simultaneous = 0}},
                             {"single", {.command = "true", .simultaneous = 0}}};
  const auto batches = [&](const std::string& action, std::size_t nodes) {
    remediation::lanes waiting{actions};
    while (nodes-- > 0)
      waiting.add({.node = std::to_string(nodes), .action = action}, {});
    return waiting.take_due(instant{std::chrono::minutes{1}}).size();
  };
  check_limit("nodes in one", 4000, [&](std::size_t size) { return batches("wide", size) == 1; });
  check_limit("at once", 256, [&](std::size_t size) { return batches("single", size) == size; });
}

BOOST_AUTO_TEST_CASE(of_one_call_of_a_webhook) {
  const auto first_call = [&](const std::string& topic, std::size_t events, std::size_t bytes) {
    BOOST_REQUIRE(commit([&](storage::transaction& change) {
      for (std::size_t count = 0; count < events; ++count)
        change.emit(topic + ".made", "s0", value::object{{"text", letters(bytes)}});
      return result<>{};
    }));
    std::promise<std::size_t> size;
    auto told = size.get_future();
    std::once_flag first;
    const auto deliver = [&](const value::array& batch) {
      std::call_once(first, [&] { size.set_value(batch.size()); });
      return result<>{};
    };
    const monitoring::follower reader{*store, {.topics = {topic}, .deliver = deliver}};
    return told.get();
  };
  BOOST_TEST(first_call("small", 101, 1) == 100U);
  BOOST_TEST(first_call("large", 5, mib / 4) == 4U);
}

BOOST_AUTO_TEST_CASE(of_a_standbys_lag) {
  check_limit("bytes", 128 * mib, [](std::size_t size) {
    cluster::followers all{0};
    all.add_batch(1, "a", true);
    all.add_batch(2, letters(size - 1), true);
    return all.batches_after(0).has_value();
  });
}

BOOST_AUTO_TEST_SUITE_END()
