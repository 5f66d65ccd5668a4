// Real Slurm with the plugin and the hooks, and real GlusterFS on four nodes.
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/scratch/node_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

constexpr int nobody = 65534;

constexpr std::string_view slurm_conf = R"(
ClusterName=scratch
SlurmctldHost=ctl(192.0.2.1)
NodeName=cn[1-4] NodeAddr=192.0.2.[11-14] CPUs=1
PartitionName=shared Nodes=ALL Default=YES State=UP OverSubscribe=FORCE:2
SelectType=select/linear
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
PlugStackConfig={0}/plugstack.conf
PrologFlags=Alloc
Prolog={0}/hooks/prolog
Epilog={0}/hooks/epilog
AuthInfo=socket={0}/munge.sock
StateSaveLocation={0}/slurm-state
SlurmctldPidFile={0}/slurmctld.pid
SlurmdSpoolDir={0}/local/spool
SlurmdPidFile={0}/local/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
)";

/// Each task writes a file, and waits until it has read those of all the others.
constexpr std::string_view exchange_script = R"script(#!/bin/sh -e
cd "$MUSTER_SCRATCH"
hostname >"new$SLURM_PROCID"; mv "new$SLURM_PROCID" "task$SLURM_PROCID"
until [ "$(cat task* | wc -l)" = "$SLURM_NTASKS" ]; do sleep 0.05; done
if [ "$SLURM_PROCID" = 0 ]; then cat task* | xargs; fi
)script";

std::string plugin() {
  return std::string{std::getenv("MUSTER_BIN")} + "/muster-scratch.so";
}

bool has_slurm() {
  return can_run({"/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged", plugin()});
}

struct slurm_room : node_room {
  slurm_room()
      : node_room{
            4,
            "max_ram = '256M'\n[slurm]\nenabled = true\nconf = 'slurm.conf'\ninterval = '1s'\n"} {
    dir.write("slurm.conf", fmt::format(fmt::runtime(slurm_conf), dir.path()));
    dir.write("exchange", exchange_script);
    set_plugin("");
    must(0, fmt::format("chmod +x exchange; mkdir slurm-state prolog.d; mungekey -c -k munge.key; "
                        "cp {} .; cp -r {} hooks",
                        plugin(), source_path("tools/slurm")));
    dir.write("hooks/muster.env",
              fmt::format("MUSTER_AGENT={0}/muster-agent\nMUSTER_STATE={1}/local/state\n"
                          "MUSTER_SCRIPTS={1}\nMUSTER_HOOK_OPTIONS='--script-timeout 1'\n",
                          std::getenv("MUSTER_BIN"), dir.path()));
    start(0,
          "munged -F --key-file munge.key --socket $PWD/munge.sock --pid-file $PWD/munge.pid "
          "--seed-file $PWD/munge.seed");
    wait_until("munged is ready", [&] { return fs::exists(dir / "munge.sock"); });
    start(0, "unshare --uts sh -c 'hostname ctl; exec slurmctld -D'");
    for (int number = 1; number <= 4; ++number)
      start(number, "slurmd -D");
    await_idle();
  }

  void start(int number, const std::string& line) {
    daemons.push_back(
        spawn(command(number, "exec " + line), fmt::format("daemon{}", daemons.size())));
  }

  void set_plugin(const std::string& options) {
    dir.write("plugstack.conf",
              fmt::format("required {0}/muster-scratch.so state={0}/local/state {1}\n", dir.path(),
                          options));
  }

  finished as_user(const std::string& line) { return on(0, "cd home; " + as(nobody, line)); }

  /// Returns the job's id.
  std::string submit(const std::string& options, const std::string& script) {
    dir.write("home/job.sh", "#!/bin/sh\n" + script + "\n");
    return must(0, "cd home; " + as(nobody, "sbatch --parsable " + options + " job.sh"));
  }

  void await_file(const std::string& name) {
    wait_until(name + " is there", [&] { return fs::exists(dir / name); });
  }

  void await_nodes(const std::string& wanted) {
    wait_until("Slurm has " + wanted,
               [&] { return on(0, "sinfo -h -o '%N %T %E' | sort").output == wanted + "\n"; });
  }

  void await_idle() { await_nodes("cn[1-4] idle none"); }

  /// The brick of cn3 does not start until there is a file `go`.
  void slow_down() {
    dir.write("programs/glusterfsd",
              fmt::format("#!/bin/sh\nif [ $(hostname) = cn3 ]; then touch {0}/slow\n"
                          "until [ -e {0}/go ]; do sleep 0.05; done; fi\n"
                          "exec /usr/sbin/glusterfsd \"$@\"\n",
                          dir.path()));
    must(0, "chmod +x programs/glusterfsd; rm -f slow go");
  }

  std::vector<std::unique_ptr<child>> daemons;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(slurm_test)

BOOST_AUTO_TEST_CASE(jobs_get_a_private_file_system_that_is_gone_when_their_nodes_are_free) {
  if (!has_slurm())
    return;
  slurm_room room;
  BOOST_TEST(room.as_user("srun -N4 --scratch=ram=64M ../exchange").output == "cn1 cn2 cn3 cn4\n");
  room.await_idle();
  BOOST_TEST(room.leftovers() == "");
  BOOST_TEST(room.as_user("salloc -w cn2 --scratch srun ../exchange").output == "cn2\n");

  // Two at once on the same nodes, of which the mirror loses a server.
  const std::string until_end = "touch ready$SLURM_JOB_ID; until [ -e end ]; do sleep 0.05; done\n";
  const auto plain = room.submit("-N4", "#SBATCH --scratch=disk\nsrun ../exchange\n" + until_end);
  const auto mirrored = room.submit(
      "-N4 --scratch=ram=64M,mirror,out=" + room.dir / "home/out",
      "for n in $(seq 20); do echo $n >$MUSTER_SCRATCH/$n; done\n" + until_end +
          "echo late >$MUSTER_SCRATCH/late; srun sh -c 'cat $MUSTER_SCRATCH/* | wc -l' >counts");
  room.await_file("home/ready" + plain);
  room.await_file("home/ready" + mirrored);
  BOOST_TEST(room.must(3, room.as(nobody, "ls " + room.mount_of(plain) + " | xargs")) ==
             "task0 task1 task2 task3");
  BOOST_TEST(room.on(3, room.as(4002, "cat " + room.mount_of(plain) + "/task0"))
                 .errors.contains("Permission denied"));
  room.must(2, "kill -9 " + room.pid_of(mirrored, "storage"));
  BOOST_TEST(room.await_event("scratch.server_lost")["data"]["job"].text() == mirrored);
  room.dir.write("home/end", "");
  room.await_idle();
  BOOST_TEST(content_of(room.dir / "home/counts") == "21\n21\n21\n21\n");
  BOOST_TEST(room.must(0, "ls home/out | wc -l") == "21");
  BOOST_TEST(room.leftovers() == "");

  room.as_user("srun -J kept -N2 --scratch=ram=32M,out=/proc/results ../exchange");
  room.await_idle();
  const auto kept = room.must(0, "squeue -h -t all -n kept -o %i");
  BOOST_TEST(content_of(room.dir / ("home/scratch-" + kept + ".kept"))
                 .contains("kept in " + room.mount_of(kept)));
  room.must(1, "test -e " + room.mount_of(kept) + "/task1");
  room.muster("scratch down --discard " + kept);

  // Bad requests fail the job, and no node.
  const auto bad = room.as_user("sbatch --scratch=ram=lots --wrap true");
  BOOST_TEST((bad.status != 0 && bad.errors.contains("'ram=lots' needs a size")));
  const auto capped = room.as_user("srun -N2 --scratch=ram=1G touch ran");
  BOOST_TEST((capped.status != 0 && capped.errors.contains("more than the 256M")), capped.errors);
  const auto batch = room.submit("-N2 --scratch=ram=1G", "touch ran");
  wait_until("it has failed",
             [&] { return room.must(0, "squeue -h -t all -o %T -j " + batch) == "FAILED"; });
  BOOST_TEST(
      content_of(room.dir / ("home/slurm-" + batch + ".out")).contains("more than the 256M"));
  BOOST_TEST(!fs::exists(room.dir / "home/ran"));
  room.await_idle();

  room.set_plugin("default=on");
  BOOST_TEST(room.as_user("srun printenv MUSTER_SCRATCH").output.starts_with(room.mount_of("")));
  BOOST_TEST(room.as_user("srun --no-scratch printenv MUSTER_SCRATCH").output == "");
  room.await_idle();
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_CASE(a_start_survives_the_hub_and_a_cancel_and_drains_only_a_faulty_node) {
  if (!has_slurm())
    return;
  slurm_room room;
  room.slow_down();
  const auto cancelled = room.submit("-N4 --scratch=ram=32M", "touch ran");
  room.await_file("slow");
  room.must(0, "scancel " + cancelled);
  room.await_idle();
  BOOST_TEST(room.state_of(cancelled) == "failed");
  BOOST_TEST(!fs::exists(room.dir / "home/ran"));
  BOOST_TEST(room.leftovers() == "");

  room.slow_down();
  room.submit("-N4 --scratch=ram=32M", "srun ../exchange >new; mv new exchanged");
  room.await_file("slow");
  room.stop_hub(SIGKILL);
  room.dir.write("go", "");
  BOOST_TEST(room.as_user("srun -N4 true").status == 0);
  room.restart_hub();
  room.await_file("home/exchanged");
  BOOST_TEST(content_of(room.dir / "home/exchanged") == "cn1 cn2 cn3 cn4\n");
  room.await_idle();
  BOOST_TEST(room.leftovers() == "");

  room.dir.write("programs/glusterfsd",
                 "#!/bin/sh\n[ $(hostname) = cn3 ] && exit 1\n"
                 "exec /usr/sbin/glusterfsd \"$@\"\n");
  BOOST_TEST(room.as_user("srun -J broken -N4 --scratch=ram=32M true").status != 0);
  room.await_nodes(
      fmt::format("cn3 drained Muster: admindown: scratch of job {}: the storage daemon has ended\n"
                  "cn[1-2,4] idle none",
                  room.must(0, "squeue -h -t all -n broken -o %i")));
  room.await_clean();
  room.muster("health up cn3");
  room.await_idle();

  room.dir.write("prolog.d/10-hangs", "#!/bin/sh\n[ $(hostname) != cn4 ] || sleep 60\n");
  room.must(0, "chmod +x prolog.d/*");
  BOOST_TEST(room.as_user("srun -J hung -w cn[3-4] true").status != 0);
  room.await_nodes(
      fmt::format("cn4 drained prolog of job {}: 10-hangs has not ended in 1 s\ncn[1-3] idle none",
                  room.must(0, "squeue -h -t all -n hung -o %i")));
}

BOOST_AUTO_TEST_SUITE_END()
