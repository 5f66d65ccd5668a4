// Retention, and what is noticed of damage.
#include <filesystem>
#include <fstream>
#include <random>

#include <boost/test/unit_test.hpp>

#include "storage/database.hpp"
#include "storage/journal.hpp"
#include "storage/keys.hpp"
#include "storage/retention.hpp"
#include "storage/verify.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::storage;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

struct tally {
  static constexpr std::string_view table = "tally";
  std::int64_t count = 0;
  static void fields(auto& self, auto&& field) { field("count", self.count); }
};

struct fixture {
  fixture() { open(); }

  void open() {
    data = store::open(dir.path(), store::access::write).value();
    writes = std::make_unique<journal>(*data, [this] {
      const std::scoped_lock lock{clock_mutex};
      return clock;
    });
  }

  void close() {
    writes.reset();
    data.reset();
  }

  void pass(std::chrono::microseconds time, std::chrono::microseconds step = {}) {
    const std::scoped_lock lock{clock_mutex};
    clock = {clock.wall + time + step, clock.elapsed + time};
  }

  /// A count of 0 removes the record.
  void set(const std::string& key, std::int64_t count, std::string_view type = "tally.set") {
    BOOST_REQUIRE(writes->update_and_wait<void>("test", [&](transaction& change) {
      count == 0 ? change.erase<tally>(key) : change.put(key, tally{count});
      change.emit(type, key, value::object{{"count", count}});
      return result<>{};
    }));
  }

  std::string all_at(sequence seq) const {
    std::string text;
    data->at(seq, {}).value().each<tally>(
        [&](auto key, const tally& one) { text += fmt::format("{}={} ", key, one.count); });
    return text;
  }

  std::string faults() const { return join(verify(*data).faults, "; "); }

  fs::path largest(std::string_view extension) const {
    fs::path found;
    for (const auto& file : fs::directory_iterator{dir / "store"})
      if (file.path().extension() == extension &&
          (found.empty() || file.file_size() > fs::file_size(found)))
        found = file;
    return found;
  }

  static void spoil(const fs::path& file, std::uintmax_t offset) {
    std::fstream{file, std::ios::in | std::ios::out}.seekp(static_cast<int>(offset)) << "spoilt";
  }

  std::string refusal() const {
    const auto opened = store::open(dir.path(), store::access::write);
    BOOST_REQUIRE(!opened);
    return opened.error().message;
  }

  test::scratch_dir dir;
  std::mutex clock_mutex;
  clock_reading clock{timestamp{std::chrono::days{20'000}}, 0s};
  std::unique_ptr<store> data;
  std::unique_ptr<journal> writes;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pruning_test, fixture)

BOOST_AUTO_TEST_CASE(every_moment_from_the_horizon_on_reads_as_it_did) {
  std::mt19937 random{3};
  std::map<sequence, std::string> seen;
  std::vector<sequence> moves;
  for (int round = 0; round < 4; ++round) {
    for (int step = 0; step < 60; ++step) {
      const bool is_move = random() % 10 == 0;
      set(fmt::format("n{}", random() % 12), static_cast<std::int64_t>(random() % 3),
          is_move ? "part.moved" : "tally.set");
      seen[data->latest().seq()] = all_at(data->latest().seq());
      if (is_move)
        moves.push_back(data->latest().seq());
    }
    const auto before = verify(*data);
    const auto horizon = data->latest().seq() - 20;
    BOOST_REQUIRE(prune(*data, *writes, horizon, {}));
    close();
    open();
    for (const auto& [seq, text] : seen)
      BOOST_TEST((seq < horizon ? !data->at(seq, {}) : all_at(seq) == text));
    BOOST_TEST(faults() == "");
    BOOST_TEST(verify(*data).events < before.events);
    BOOST_TEST(verify(*data).versions < before.versions);

    std::vector<sequence> early;
    data->latest().events_after(0, [&](std::string_view packed) {
      if (const sequence seq = decode<value>(packed).value()["seq"].integer(); seq < horizon)
        early.push_back(seq);
      return true;
    });
    auto filed = data->latest().events_under("n");
    std::ranges::sort(filed);
    auto kept = moves;
    for (auto* all : {&filed, &kept})
      std::erase_if(*all, [&](sequence seq) { return seq >= horizon; });
    BOOST_TEST(early == kept);
    BOOST_TEST(filed == kept);
  }
  BOOST_TEST(data->at(sequence{1}, {})
                 .error()
                 .message.contains(fmt::format(
                     "reaches back to 2024-10-04T00:00:00.000000Z (seq:{})", horizon_of(*data))));
}

BOOST_AUTO_TEST_CASE(a_pruning_that_was_cut_short_is_finished_by_the_next) {
  for (int count = 1; count <= 10; ++count)
    set("a", count);
  const std::stop_source stopped;
  stopped.request_stop();
  BOOST_REQUIRE(prune(*data, *writes, 8, stopped.get_token()));
  BOOST_TEST(!data->at(sequence{7}, {}));
  BOOST_TEST(!data->latest().event(1).is_null());
  BOOST_REQUIRE(prune(*data, *writes, 2, {}));
  BOOST_TEST(horizon_of(*data) == 8U);
  BOOST_TEST(data->latest().event(7).is_null());
  BOOST_TEST(all_at(8) == "a=8 ");
}

BOOST_AUTO_TEST_CASE(a_step_of_the_clock_makes_nothing_older) {
  const auto older_than = [this](std::chrono::hours age) {
    return last_event_older_than(*data, age, clock.wall);
  };
  for (int count = 1; count <= 5; ++count) {
    set("a", count);
    pass(1h);
  }
  BOOST_TEST(older_than(3h) == 3U);
  BOOST_TEST(older_than(6h) == 0U);
  pass({}, 10'000h);
  set("a", 6);
  BOOST_TEST(older_than(3h) == 3U);
  pass(1h);
  BOOST_TEST(older_than(3h) == 4U);
}

BOOST_AUTO_TEST_CASE(a_log_that_has_lost_its_end_or_is_gone_is_not_opened) {
  for (int count = 1; count <= 50; ++count)
    set("a", count);
  close();
  const auto log = largest(".log");
  fs::resize_file(log, fs::file_size(log) - 20);
  BOOST_TEST(refusal().contains("it ends at event 49, and had reached 50"));
  fs::remove(dir / "store/END");
  open();
  set("a", 99);
  close();
  fs::remove(largest(".log"));
  BOOST_TEST(refusal().contains("it ends at event 49, and had reached 50"));
}

BOOST_AUTO_TEST_CASE(a_spoilt_log_or_a_missing_file_is_not_opened) {
  for (int count = 1; count <= 50; ++count)
    set("a", count);
  close();
  fs::rename(dir / "store/FORMAT", dir / "FORMAT");
  BOOST_TEST(refusal().contains("FORMAT"));
  fs::rename(dir / "FORMAT", dir / "store/FORMAT");
  spoil(largest(".log"), 2000);
  BOOST_TEST(refusal().contains("checksum"));
}

BOOST_AUTO_TEST_CASE(a_store_that_has_lost_its_middle_is_not_opened) {
  // Enough that RocksDB begins a second log, and moves what the first one has into tables.
  for (int count = 1; count <= 20; ++count) {
    set(fmt::format("n{}", count), count);
    BOOST_REQUIRE(writes->update_and_wait<void>("test", [](transaction& change) {
      change.emit("tally.noted", "a", value::object{{"text", std::string(1 << 20, 'x')}});
      return result<>{};
    }));
  }
  test::wait_until("there is a table", [this] {
    std::vector<rocksdb::LiveFileMetaData> tables;
    data->data().db->GetLiveFilesMetaData(&tables);
    return !tables.empty();
  });
  const auto last = data->latest().seq();
  const auto before = all_at(last);
  close();

  int refusals = 0;
  const auto check_copy = [&](const fs::path& name, std::optional<std::uintmax_t> cut_to) {
    const test::scratch_dir copy;
    fs::copy(dir / "store", copy / "store");
    const auto file = fs::path{copy / "store"} / name;
    cut_to ? fs::resize_file(file, *cut_to) : void(fs::remove(file));
    if (auto opened = store::open(copy.path(), store::access::read)) {
      data = std::move(*opened);
      BOOST_TEST(all_at(last) == before, name << " is cut to " << cut_to.value_or(0));
      BOOST_TEST(faults() == "");
      data.reset();
    } else {
      ++refusals;
    }
  };
  for (const auto& file : fs::directory_iterator{dir / "store"}) {
    const auto name = file.path().filename();
    check_copy(name, std::nullopt);
    if (name.string().starts_with("MANIFEST"))
      for (std::uintmax_t size = 0; size < file.file_size(); size += 40)
        check_copy(name, size);
  }
  BOOST_TEST(refusals > 0);
}

BOOST_AUTO_TEST_CASE(verify_finds_a_spoilt_block) {
  for (int count = 1; count <= 300; ++count)
    set(fmt::format("n{}", count), count);
  close();
  open();
  BOOST_TEST(faults() == "");
  spoil(largest(".sst"), 100);
  BOOST_TEST(faults().contains("checksum mismatch"));
}

BOOST_AUTO_TEST_CASE(verify_finds_what_no_checksum_shows) {
  for (int count = 1; count <= 5; ++count)
    set("a", count);
  const auto& raw = data->data();
  BOOST_REQUIRE(raw.db->Delete({}, raw.events, keys::number(2)).ok());
  BOOST_REQUIRE(
      raw.db->Put({}, raw.records, keys::version(keys::record("tally", "a"), 4), "\xc1").ok());
  BOOST_TEST(faults() ==
             "the events from 2 to 2 are missing; version 4 of the record tally a is damaged; "
             "version 2 of the record tally a belongs to no commit; the index of the commit 2 is "
             "damaged");
  BOOST_CHECK_THROW(data->latest().events_after(0, [](auto) { return true; }), read_failure);
}

BOOST_AUTO_TEST_SUITE_END()
