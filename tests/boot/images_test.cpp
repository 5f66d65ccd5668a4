// The artifact store, through the real programs.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include <boost/test/unit_test.hpp>

#include "runtime/http/fetch.hpp"
#include "tests/boot/boot_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

namespace fs = std::filesystem;

/// The example of FIPS 180.
const std::string digest_of_abc =
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

struct fixture : boot_room {
  fixture() { start_with_plan(); }
  ~fixture() { ::close(pipe); }

  std::ptrdiff_t files() const {
    return std::distance(fs::directory_iterator{dir / "hub/artifacts/images"}, {});
  }

  /// Begins an upload that never ends.
  std::unique_ptr<child> begin_upload(const std::string& name) {
    BOOST_REQUIRE(::mkfifo((dir / name).c_str(), 0600) == 0);
    auto command = spawn({"muster", "image", "add", dir / name}, name);
    ::close(std::exchange(pipe, ::open((dir / name).c_str(), O_WRONLY | O_CLOEXEC)));
    const std::string bytes(3 << 20, 'x');
    BOOST_REQUIRE(::write(pipe, bytes.data(), bytes.size()) > 0);
    wait_until("the hub has a draft", [&] { return files() == 1; });
    return command;
  }

  std::uint64_t peak_kib() const {
    const auto status = content_of(fmt::format("/proc/{}/status", hub->pid()));
    return std::stoull(status.substr(status.find("VmHWM:") + 6));
  }

  int pipe = -1;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(images_test, fixture)

BOOST_AUTO_TEST_CASE(content_is_kept_once_and_goes_with_its_last_name) {
  add_image("one", "abc");
  BOOST_TEST(run({"muster", "image", "add", "-", "--name", "two"}, {}, "abc").status == 0);
  BOOST_TEST(json("image list").items().at(1)["sha256"].text() == digest_of_abc);
  BOOST_TEST(files() == 1);
  BOOST_TEST(muster("image add " + dir / "one").starts_with("unchanged"));
  muster("image remove one");
  BOOST_TEST(get("/images/one").status == 404U);
  BOOST_TEST(get("/images/two").body == "abc");
  BOOST_TEST(get("/images/" + digest_of_abc).body == "abc");
  muster("image remove two --dry-run");
  BOOST_TEST(files() == 1);
  muster("image remove " + digest_of_abc);
  BOOST_TEST(files() == 0);

  dir.write("hub/artifacts/images/" + digest_of_abc, "abc");
  BOOST_TEST(get("/images/" + digest_of_abc).status == 404U);
}

BOOST_AUTO_TEST_CASE(standard_input_is_read_from_where_it_stands) {
  const auto* line = "read heading; \"$MUSTER_BIN/muster\" image add - --name rest";
  BOOST_TEST(run({"/bin/sh", "-c", line}, {}, "heading\nabc").status == 0);
  BOOST_TEST(get("/images/rest").body == "abc");
}

BOOST_AUTO_TEST_CASE(an_image_in_use_is_neither_removed_nor_replaced_by_accident) {
  add_image("kernel", "abc");
  muster("boot set cn[1-2] --kernel kernel");
  BOOST_TEST(refusal({"image", "remove", "kernel"}, 1).contains("in use by cn[1-2]"));
  refusal({"image", "remove", digest_of_abc}, 1);
  const auto newer = dir.write("kernel", "newer");
  BOOST_TEST(refusal({"image", "add", newer}, 1).contains("--replace"));
  BOOST_TEST(files() == 1);

  muster("boot set --default --kernel " + digest_of_abc);
  BOOST_TEST(refusal({"image", "add", newer, "--replace"}, 1).contains("in use by default"));
  muster("boot unset --default");
  const auto replaced = json("image add --replace " + newer);
  BOOST_TEST(script("nid=1").contains(replaced["sha256"].text()));
  BOOST_TEST(files() == 1);
  muster("boot unset cn[1-2]");
  muster("image remove kernel");
}

BOOST_AUTO_TEST_CASE(of_a_removal_and_a_first_use_at_once_only_one_wins) {
  const auto client = client_info();
  const auto succeeds = [&](const std::string& method, const std::string& target,
                            const std::string& body) {
    return http::fetch({.method = method,
                        .url = client["url"].text() + "/api/v1" + target,
                        .body = body,
                        .headers = {"Authorization: Bearer " + client["token"].text()}})
               .value()
               .status == 200;
  };
  for (int round = 0; round < 40; ++round) {
    BOOST_REQUIRE(succeeds("PUT", "/images?name=k", "abc"));
    auto removal = std::async(std::launch::async, succeeds, "DELETE", "/images?name=k", "");
    const bool is_used = succeeds("PUT", "/boot?default=true&kernel=k", "");
    BOOST_TEST(removal.get() != is_used);
    BOOST_TEST(files() == (is_used ? 1 : 0));
    BOOST_REQUIRE(succeeds("DELETE", "/boot?default=true", ""));
  }
}

BOOST_AUTO_TEST_CASE(a_bad_upload_leaves_nothing) {
  const auto file = dir.write("file", std::string(3 << 20, 'x'));
  BOOST_TEST(refusal({"image", "add", file, "--sha256", digest_of_abc}, 1).contains("SHA-256"));
  for (const auto& name : words{"../up", "a b", "a\nb", digest_of_abc})
    BOOST_TEST(refusal({"image", "add", file, "--name", name}, 2).contains("cannot name"));
  refusal({"image", "add", file, "--sha256", "12"}, 2);
  refusal({"image", "add", dir.write("empty", "")}, 2);
  refusal({"image", "add", dir / "absent"}, 2);
  refusal({"image", "add", dir / "hub"}, 2);
  BOOST_TEST(files() == 0);

  begin_upload("cut").reset();
  wait_until("the draft has gone", [&] { return files() == 0; });
  for (const int signal : {SIGTERM, SIGKILL}) {
    const auto command = begin_upload(fmt::format("signal{}", signal));
    BOOST_TEST(stop_hub(signal) == (signal == SIGTERM ? 0 : 128 + SIGKILL));
    dir.write("hub/artifacts/images/" + digest_of_abc, "abc");
    start_hub();
    BOOST_TEST(files() == 0);
  }
  BOOST_TEST(json("image list").items().empty());
}

BOOST_AUTO_TEST_CASE(damage_is_found_and_adding_again_mends_it) {
  add_image("kernel", "abc");
  BOOST_TEST(muster("image verify").contains("intact"));
  dir.write("hub/artifacts/images/" + digest_of_abc, "abd");
  const auto checked = attempt("image verify kernel");
  BOOST_TEST(checked.status == 1);
  BOOST_TEST(checked.output.contains("content has changed"));
  add_image("kernel", "abc");
  BOOST_TEST(get("/images/kernel").body == "abc");
}

BOOST_AUTO_TEST_CASE(a_large_image_passes_through_little_memory) {
  constexpr std::size_t size = 200 << 20;
  const auto file = dir.write("large", "first");
  fs::resize_file(file, size);
  const auto before = peak_kib();
  muster("image add " + file);
  const auto image = get("/images/large").body;
  BOOST_TEST((image.size() == size && image.starts_with("first")));
#ifndef __SANITIZE_ADDRESS__
  BOOST_TEST(peak_kib() - before < 50'000U);
#else
  BOOST_TEST_MESSAGE("the sanitizer keeps freed memory: " << peak_kib() - before << " KiB");
#endif
}

BOOST_AUTO_TEST_SUITE_END()
