// SPECs, the site's settings, roles, hooks with no scheduler, and a node's preparation.
#include <boost/test/unit_test.hpp>

#include "config/settings.hpp"
#include "messages/agent_link.hpp"
#include "tests/scratch/node_room.hpp"
#include "tools/agent/scratch/phases.hpp"

using namespace muster;
using namespace muster::test;

namespace {

std::string read(std::string_view text) {
  const auto spec = parse_scratch_spec(text);
  return spec ? to_string(*spec) : spec.error().message;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(requests_test)

BOOST_AUTO_TEST_CASE(a_spec_is_read_as_people_write_it_or_refused_with_the_reason) {
  BOOST_TEST(read("") == "default");
  BOOST_TEST(read(" RAM = 1.5GiB , Prefer_Local,") == "ram=1536M,prefer-local");
  BOOST_TEST(read("storage-on=cn[1,3-4],storage=all,out=/a b/c") ==
             "storage=all,storage-on=cn[1,3-4],out=/a b/c");
  for (const auto& [text, reason] : {std::pair{"ram=100", "with its unit"},
                                     {"ram=1K", "from 16M"},
                                     {"ram=-1G", "from 16M"},
                                     {"ram=nanG", "from 16M"},
                                     {"ram=1G,disk", "exclude each other"},
                                     {"mirror,no-mirror", "given twice"},
                                     {"mirror=no", "takes no value"},
                                     {"mirror,storage=3", "even number"},
                                     {"meta=0", "from 1"},
                                     {"storage-on=$(id)", "or a nodeset"},
                                     {"in=data", "absolute"},
                                     {"out=/a/../b", "without '..'"},
                                     {"in=/a\nb", "one line"},
                                     {"fast", "is unknown"}})
    BOOST_TEST(read(text).contains(reason), text << ": " << read(text));
}

BOOST_AUTO_TEST_CASE(bad_settings_are_refused_with_their_line) {
  const auto fault_in = [](const std::string& lines) {
    return read_settings("[scratch]\n" + lines, "m.toml").error().message;
  };
  BOOST_TEST(fault_in("default = 'ram'").starts_with("m.toml:2: scratch.default: 'ram' needs"));
  BOOST_TEST(fault_in("default = 'ram=2G'\nmax_ram = '1G'").contains("more than the 1G"));
  BOOST_TEST(fault_in("mounts = '/'").starts_with("m.toml:2: scratch.mounts"));
  BOOST_TEST(fault_in("forbid = ['tape']").contains("'tape' is none of"));
  BOOST_TEST(!read_agent_settings("[scratch]\ndevice = '/dev/x'", "a.toml").has_value());
}

BOOST_AUTO_TEST_CASE(the_agent_checks_an_order_again) {
  const scratch_dir dir;
  const agent::scratch_node here{.node = "n1", .state_dir = dir.path()};
  const scratch_plan good{.id = {"1", 1},
                          .spec = "ram=32M",
                          .mount = dir / "1",
                          .nodes = "n1",
                          .storage = "n1",
                          .port = 21000,
                          .addresses = {{"127.0.0.1"}}};
  std::vector plans(4, good);
  plans[0].spec = "ram=32M,size=1";
  plans[1].mount = dir / "x/../1";
  plans[2].id.job = "..";
  plans[3].addresses = {{"127.0.0.1\n  option x"}};
  for (const auto& plan : plans)
    BOOST_TEST(name_of(carry_out(here, {plan, scratch_phase::servers, 1}, {}).outcome) ==
               "refused");
  BOOST_TEST(here.held().empty());
}

BOOST_AUTO_TEST_CASE(addresses_that_follow_each_other_take_no_room) {
  const words addresses{"192.0.2.254", "192.0.2.255", "192.0.3.0", "2001:db8::1", "192.0.2.7"};
  BOOST_TEST(fold_addresses(addresses).size() == 3U);
  BOOST_TEST(unfold_addresses(fold_addresses(addresses), 5).value() == addresses);
  BOOST_TEST(!unfold_addresses({{"192.0.2.1", 4'000'000'000}}, 5).has_value());
}

BOOST_AUTO_TEST_CASE(a_dry_run_shows_roles_and_commands_within_the_sites_caps) {
  real_room room;
  room.start_hub(
      "[scratch]\nbackend = 'beegfs8'\nother_backends = ['glusterfs']\nmax_storage = 6\n"
      "default = 'ram=2G'\nforbid = ['disk']\nnodes = '@blue!cn8'\n");
  room.muster("plan import " + room.dir.write("plan.toml", real_room::usual_plan));
  room.muster("agent enroll cn[1-8] --out " + room.dir / "ids");
  const auto roles = [&](const std::string& set, const std::string& spec) {
    const auto ran =
        room.attempt("scratch up 1 " + set + " --uid 1 --dry-run --json --spec " + spec);
    const auto plan = parse_json(ran.output).value_or(value{});
    return ran.errors + plan["metadata"].text() + " " + plan["storage"].text();
  };
  BOOST_TEST(roles("cn[1-4]", "default") == "cn1 cn[2-4]");
  BOOST_TEST(roles("cn3", "default") == "cn3 cn3");
  BOOST_TEST(roles("cn[1-4]", "mirror") == "cn1 cn[2-3]");
  BOOST_TEST(roles("cn[1-4]", "storage=all") == "cn1 cn[1-4]");
  BOOST_TEST(roles("cn[1-6]", "meta=2,meta-on=spread,storage=1,storage-on=last") == "cn[1,4] cn6");
  BOOST_TEST(roles("cn[1-4]", "meta-on=cn[3-8],storage-on=cn1") == "cn[3-4] cn1");
  BOOST_TEST(roles("cn[1-7]", "backend=glusterfs") == " cn[1-6]");
  for (const auto& [spec, reason] : {std::pair{"storage=7", "more than the 6"},
                                     {"meta=9", "7 nodes to choose from"},
                                     {"disk", "does not allow the option disk"},
                                     {"backend=beegfs7", "does not offer"},
                                     {"backend=glusterfs,meta=2", "no metadata servers"},
                                     {"storage-on=cn8", "none of the job's nodes"}})
    BOOST_TEST(roles("cn[1-7]", spec).contains(reason), spec);
  BOOST_TEST(roles("cn[7-8]", "default").contains("no scratch on cn8"));
  BOOST_TEST(room.muster("scratch up 1 cn[1-4] --uid 1 --dry-run")
                 .contains("servers on cn[2-4]:\n  mkdir $STORE/storage\n  beegfs-storage "
                           "sysMgmtdHost=$MANAGEMENT"));
  BOOST_TEST(room.json("scratch list --all").items().empty());
}

BOOST_AUTO_TEST_CASE(hooks_work_with_no_scheduler_and_one_node_cannot_stage_on_others) {
  if (!can_run())
    return;
  node_room room{2, "start_timeout = '3s'\n"};
  const std::string job =
      " --state local/state --uid 4001 --nodes cn1,cn2 --refusal-status 3 --job ";
  room.dir.write("programs/20-look",
                 "#!/bin/sh\nstat -c %u $MUSTER_SCRATCH\nmuster-agent prolog\n");
  room.must(0, "chmod +x programs/20-look; cp programs/20-look programs/20-look~");
  BOOST_TEST(room.must(1, "muster-agent prolog --spec ram=32M --scripts programs" + job + "1") ==
             "MUSTER_SCRATCH=" + room.mount_of("1") + "\n4001");
  // The checks after the job come only once its memory is free.
  room.dir.write("checks.conf", "runtests: always\nPlugin: Admindown 10 20 30 /usr/bin/test ! -e " +
                                    room.mount_of("1") + "\n");
  room.muster("health reload");
  BOOST_TEST(room.on(1, "muster-agent epilog" + job + "1").errors == "");
  BOOST_TEST(room.leftovers() == "");
  BOOST_TEST(room.health_of("cn1") == "up");

  const auto alone = room.on(1, "muster-agent prolog --spec in=/etc" + job + "2");
  BOOST_TEST((alone.status == 3 && alone.errors.contains("only 1 of 2")), alone.errors);
  BOOST_TEST(room.on(1, "muster-agent prolog --spec 'ram=1G;id'" + job + "3").status == 3);
  room.kill_agent(2);
  BOOST_TEST(room.on(2, "muster-agent prolog --spec disk" + job + "4").status == 1);
  BOOST_TEST(room.on(2, "muster-agent prolog" + job + "5").status == 0);
}

BOOST_AUTO_TEST_CASE(a_job_that_is_queued_again_gets_a_new_scratch_whatever_epilogs_were_lost) {
  if (!can_run())
    return;
  node_room room{2};
  const auto hook = [&](int node, const char* kind, int attempt, const char* nodes) {
    return room.must(node,
                     fmt::format("SLURM_JOB_ID=7 SLURM_JOB_UID=4001 SLURM_JOB_RESTART_COUNT={} "
                                 "SLURM_SCRIPT_CONTEXT=slurmd "
                                 "SLURM_NODELIST={} SPANK_MUSTER_SCRATCH=ram=32M "
                                 "muster-agent {} --state local/state",
                                 attempt, nodes, kind));
  };
  const auto mount = room.mount_of("7");
  hook(1, "prolog", 0, "cn[1-2]");
  room.must(2, "touch " + mount + "/old");
  BOOST_TEST(hook(1, "prolog", 1, "cn[1-2]") == "MUSTER_SCRATCH=" + mount);
  BOOST_TEST(hook(2, "prolog", 1, "cn[1-2]") == "MUSTER_SCRATCH=" + mount);
  BOOST_TEST(room.must(2, "ls " + mount) == "");

  room.kill_agent(2);
  hook(1, "epilog", 1, "cn[1-2]");
  BOOST_TEST(room.health_of("cn[1-2]") == "up unavail");
  BOOST_TEST(hook(1, "prolog", 2, "cn1") == "MUSTER_SCRATCH=" + mount);
  hook(1, "epilog", 2, "cn1");
  BOOST_TEST(room.on(1, "sh leftovers.sh").output == "");
  BOOST_TEST(room.muster("history job:7").contains("scratch.owed"));
}

BOOST_AUTO_TEST_CASE(prepare_formats_only_a_blank_device_that_is_named) {
  if (!can_run({"/dev/loop-control", "/usr/sbin/mkfs.ext4"}))
    return;
  node_room room{1};
  // The loop device goes by itself once it is neither open nor mounted.
  const auto prepare = [&](const std::string& image, const std::string& options) {
    return room.on(
        1,
        fmt::format(
            "device=$(losetup --find --show {}) || exit; exec 3<$device; losetup --detach $device; "
            "printf '[scratch]\\ndevice=\"%s\"\\ndirectory=\"%s/disk/ssd\"\\nfilesystem=\"ext4\"\\n"
            "attribute=\"scratch\"\\ngenders=\"%s/genders\"' $device $PWD $PWD >node.toml; "
            "run() {{ muster-agent prepare --config node.toml {}; }}; run && run",
            image, options));
  };
  room.must(0, "truncate -s 16M blank swap; mkswap -q swap; cksum blank swap >sums");
  BOOST_TEST(prepare("swap", "").errors.contains("neither blank nor ext4 (TYPE=swap)"));
  for (const std::string other : {"cn4", "cn5"})
    BOOST_TEST(prepare("blank", "--hostname " + other).output.contains("takes no part"));
  BOOST_TEST(prepare("blank", "--dry-run").output.contains("would run mkfs.ext4"));
  room.must(0, "cksum blank swap | cmp - sums");
  const auto made = prepare("blank", "");
  BOOST_TEST(made.errors == "");
  BOOST_TEST(made.output.find("mkfs") == made.output.rfind("mkfs"));
  room.must(1, "touch disk/ssd/kept; umount disk/ssd");
  BOOST_TEST(!prepare("blank", "").output.contains("mkfs"));
  room.must(1, "test -e disk/ssd/kept; umount disk/ssd");

  room.dir.write("node.toml", "[scratch]\ndirectory = '/etc'\n");
  const auto on_root = room.on(1, "muster-agent prepare --config node.toml --dry-run");
  BOOST_TEST((on_root.status == 1 && on_root.errors.contains("on the root file system")));
}

BOOST_AUTO_TEST_SUITE_END()
