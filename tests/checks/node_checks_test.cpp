// The checks of hardware and files.
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include <boost/test/unit_test.hpp>

#include "tests/checks/fake_node.hpp"

using namespace muster;
using namespace muster::test;

BOOST_FIXTURE_TEST_SUITE(node_checks_test, fake_node)

BOOST_AUTO_TEST_CASE(processors_memory_and_load) {
  BOOST_TEST(say("check_hw_cpuinfo 2 4 8") == "passed: 2 sockets, 4 cores, 8 threads");
  BOOST_TEST(say("check_hw_cpuinfo '' 6") == "failed: 4 cores, want 6");
  BOOST_TEST(say("check_hw_physmem 16GB 16gb 2%") ==
             "failed: 15.63 GB of RAM, want 16 GB within 2%");
  BOOST_TEST(passes("check_hw_physmem 16GB 16gb 3%"));
  BOOST_TEST(say("check_hw_swap 0 1G") == "failed: 2 GB of swap, want 0 kB to 1 GB");
  BOOST_TEST(passes("check_hw_mem 18481152 18481152"));
  BOOST_TEST(passes("check_hw_physmem_free 1g"));
  BOOST_TEST(!passes("check_hw_physmem_free 1048577"));
  BOOST_TEST(say("check_hw_swap_free 2G") == "failed: 1 GB of swap free, want 2 GB");
  BOOST_TEST(passes("check_hw_mem_free 2G"));
  BOOST_TEST(passes("check_ps_loadavg $((2*$HW_CORES))"));
  BOOST_TEST(say("check_ps_loadavg '' 3") == "failed: load 3 over 5 minutes, want under 3");
  BOOST_TEST(say("Memory 1000") == "failed: 512 MB free, want 1000");
  BOOST_TEST(say("Hugepages") == "failed: 8 of 10 huge pages free, want all");
  request.running_jobs = {{"5", 1001}};
  BOOST_TEST(say("Memory 1000") == "passed: 512 MB free while a job runs");
}

BOOST_AUTO_TEST_CASE(with_no_hub_a_running_job_is_known_by_its_step) {
  checks.stand_alone({}, ::getpid());
  add({.pid = 40, .command = "slurmstepd infinity"});
  BOOST_TEST(!passes("Memory 1000"));
  add({.pid = 41, .command = "slurmstepd: [7.batch]"});
  BOOST_TEST(say("Memory 1000") == "passed: 512 MB free while a job runs");
  request.ended_jobs = {{"7"}};
  BOOST_TEST(!passes("Memory 1000"));
}

BOOST_AUTO_TEST_CASE(huge_pages_count_unbroken_free_memory) {
  if (::getpagesize() != 4096) {
    BOOST_TEST_MESSAGE("SKIPPED: the numbers are for pages of 4 kB");
    return;
  }
  put("proc/buddyinfo", "Node 0, zone Normal 9 9 9 9 9 9 9 9 9 2 1\n");
  BOOST_TEST(say("Hugepages 25") == "failed: 24 MB free in huge pages, want 25");
}

BOOST_AUTO_TEST_CASE(unreadable_data_is_unknown_and_never_zero) {
  put("proc/meminfo", "MemTotal: 1 kB\n");
  BOOST_TEST(say("check_hw_swap 0 0") == "unknown: unknown: /proc/meminfo has no SwapTotal");
  remove("proc");
  for (const auto* line :
       {"check_hw_cpuinfo", "Memory", "check_ps_loadavg 9", "check_hw_eth lo", "StaleMounts",
        "check_ps_blacklist x", "check_fs_free / 1", "check_file_contents /proc/x '!a'",
        "check_net_socket -! -p tcp", "check_hw_physmem $NOT_SET"})
    BOOST_TEST(say(line).starts_with("unknown: "), line);
}

BOOST_AUTO_TEST_CASE(network_ports) {
  BOOST_TEST(passes("check_hw_eth eth0"));
  BOOST_TEST(say("check_hw_eth eth") == "failed: eth is missing, want the interface");
  put("proc/modules", "xgm 1\n");
  BOOST_TEST(!passes("check_hw_gm eth0"));
  put("proc/modules", "gm 1\n");
  BOOST_TEST(passes("check_hw_gm eth0"));
  const std::string port = "sys/class/infiniband/mlx5_0/ports/1/";
  put(port + "state", "4: ACTIVE\n");
  put(port + "phys_state", "5: LinkUp\n");
  put(port + "rate", "100 Gb/sec (4X EDR)\n");
  BOOST_TEST(say("check_hw_ib 100").contains("ib_umad"));
  put("sys/class/infiniband_mad/abi_version", "5\n");
  BOOST_TEST(passes("check_hw_ib 100 mlx5_0:1"));
  BOOST_TEST(say("check_hw_ib 200") ==
             "failed: mlx5_0:1 is ACTIVE LinkUp at 100 Gb/s, want ACTIVE LinkUp at 200 Gb/s");
  BOOST_TEST(say("check_hw_ib 100 mlx5_1:1").starts_with("failed: no port mlx5_1:1"));
}

BOOST_AUTO_TEST_CASE(the_os_must_see_what_the_controller_lists) {
  BOOST_TEST(say("Inventory") == "none");
  request = {.sockets = 2, .cores = 4, .memory_mib = 16384};
  BOOST_TEST(passes("Inventory"));
  request = {.sockets = 2, .cores = 8, .memory_mib = 18432};
  BOOST_TEST(say("Inventory") ==
             "failed: the OS sees 4 cores and 16 GB, want the BMC's 8 cores and 18 GB");
}

BOOST_AUTO_TEST_CASE(accelerators_and_memory_errors) {
  BOOST_TEST(say("Accelerator") == "none");
  BOOST_TEST(say("Accelerator 1") == "failed: 0 accelerators, want 1");
  const std::string gpu = "sys/bus/pci/devices/0000:3b:00.0/";
  put(gpu + "class", "0x030200\n");
  put(gpu + "vendor", "0x10de\n");
  put(gpu + "config", "\xde\x10\x01\x02");
  BOOST_TEST(say("Accelerator").contains("has no driver"));
  put(gpu + "driver", "");
  BOOST_TEST(passes("Accelerator 1"));
  put(gpu + "config", "\xff\xff\xff\xff");
  BOOST_TEST(say("Accelerator 1").contains("fallen off"));

  BOOST_TEST(say("Ecc") == "none");
  const std::string controller = "sys/devices/system/edac/mc/mc0/";
  put(controller + "ce_count", "500\n");
  put(controller + "seconds_since_reset", "864000\n");
  BOOST_TEST(say("Ecc").starts_with("unknown: "));
  put(controller + "ue_count", "0\n");
  BOOST_TEST(passes("Ecc"));
  BOOST_TEST(say("Ecc 10") == "failed: 50 corrected memory errors a day, want at most 10");
  put(controller + "ue_count", "1\n");
  BOOST_TEST(say("Ecc") == "failed: 1 uncorrected memory error, want at most 0");
}

BOOST_AUTO_TEST_CASE(an_xid_counts_for_its_window_across_restarts_but_not_across_boots) {
  BOOST_TEST(say("Xid") == "none");
  put("proc/driver/nvidia/version", "");
  put("proc/sys/kernel/random/boot_id", "first\n");
  BOOST_TEST(say("Xid").starts_with("unknown: "));
  const auto log = put("dev/kmsg",
                       "4,1,5000000,-;NVRM: Xid (PCI:0000:3b:00): 48, old\n"
                       "4,2,9000000000,-;NVRM: Xid (PCI:0000:3b:00): 13, pid=1\n");
  BOOST_TEST(passes("Xid"));
  BOOST_TEST(!passes("Xid -c 13"));
  BOOST_TEST(!passes("Xid -w 10000"));
  std::ofstream{log, std::ios::app} << "4,3,9500000000,-;NVRM: Xid (PCI:0000:3b:00): 79, gone\n";
  BOOST_TEST(say("Xid") == "failed: Xid 79 on PCI:0000:3b:00, want none in 7200 s");
  BOOST_TEST(passes("Xid -i 70-80"));
  put("dev/kmsg", "");
  const auto after_restart = [&] {
    agent::checker fresh{"n7", root.path(), root.path()};
    BOOST_TEST(fresh.configure({{"f", "xid: Log 1 30 1"}}).has_value());
    return outline(fresh.run({}));
  };
  BOOST_TEST(after_restart() == "f:1 failed");
  put("proc/sys/kernel/random/boot_id", "second\n");
  BOOST_TEST(after_restart() == "f:1 passed");
}

BOOST_AUTO_TEST_CASE(the_mount_table) {
  BOOST_TEST(passes("check_fs_mount_rw -t 'ext*' -s /dev/sda1 -o '/relatime/' -f /"));
  BOOST_TEST(passes("check_fs_mount_ro '/my data/' '' xfs"));
  BOOST_TEST(say("check_fs_mount_rw -f / -F '/my data'") ==
             "failed: /my data is mounted ro, want rw");
  BOOST_TEST(say("check_fs_mount -t '!ext4' -f /") == "failed: / has the type ext4, want !ext4");
  BOOST_TEST(say("check_fs_mount -0 -f /x") == "log failed: /x is not mounted, want a mount");
  install("mount", "echo \"$@\" >" + root / "mounted");
  BOOST_TEST(!passes("check_fs_mount -r -O soft -f $ROOT/new -e \"touch $ROOT/missed\""));
  BOOST_TEST(soon([&] { return get("mounted") == "-o soft " + root / "new\n"; }));
  BOOST_TEST(soon([&] { return std::filesystem::exists(root / "missed"); }));
}

BOOST_AUTO_TEST_CASE(space_and_inodes) {
  BOOST_TEST(passes("check_fs_free $ROOT 1k"));
  BOOST_TEST(say("check_fs_free /dev/sda1 1E").ends_with("free, want 1 EB"));
  BOOST_TEST(say("check_fs_free $ROOT 101%").ends_with("% free, want 101%"));
  BOOST_TEST(say("check_fs_free $ROOT/none 1k").starts_with("unknown: "));
  BOOST_TEST(passes("check_fs_used $ROOT 101%"));
  BOOST_TEST(!passes("check_fs_used $ROOT 0"));
  BOOST_TEST(passes("check_fs_size $ROOT 1k 1E"));
  BOOST_TEST(!passes("check_fs_size $ROOT '' 1k"));
  if (!say("check_fs_ifree $ROOT 1").contains("no such count")) {
    BOOST_TEST(say("check_fs_ifree $ROOT 9P").ends_with("want 9000000000000000 inodes"));
    BOOST_TEST(!passes("check_fs_iused $ROOT 1"));
    BOOST_TEST(passes("check_fs_inodes $ROOT 1"));
  }
  put("proc/mounts", "server:/x /far nfs4 rw 0 0\n");
  BOOST_TEST(say("DF_FLAGS=-Tkal\n* || check_fs_free /far/away 1E") == "none");
}

BOOST_AUTO_TEST_CASE(crays_file_system_check_follows_fstab) {
  put("etc/fstab",
      fmt::format("a {} ext4 defaults\nb /x nfs rw\nc /y ext4 noauto\nd none swap sw\n",
                  root.path()));
  put("proc/mounts", fmt::format("a {} ext4 rw 0 0\n", root.path()));
  BOOST_TEST(say("Filesystem") == "failed: /x is not mounted");
  BOOST_TEST(say("Filesystem 0 0 '!/x'") == "passed: 1 sound mount");
  put("proc/mounts", fmt::format("a {} ext4 ro 0 0\n", root.path()));
  BOOST_TEST(say("Filesystem $ROOT").ends_with("has turned read-only"));
}

BOOST_AUTO_TEST_CASE(files) {
  ::chmod(put("etc/one", "  alpha 1\nbeta").c_str(), 0640);
  BOOST_TEST(passes("check_file_test -r -s -f '/etc/o*'"));
  BOOST_TEST(say("check_file_test -x /etc/one").ends_with("is false, want -x true"));
  BOOST_TEST(say("check_file_test -e /etc/two").contains("is missing"));
  BOOST_TEST(passes("check_file_test -! -e /etc/two"));
  BOOST_TEST(passes("check_file_contents /etc/one 'alpha *' /^b/ '!gamma'"));
  BOOST_TEST(say("check_file_contents /etc/one alpha") ==
             "failed: /etc/one has no line like alpha");
  BOOST_TEST(say("check_file_contents /etc/one '*' '!/et/'") ==
             "failed: /etc/one has a line like /et/");
  BOOST_TEST(passes(
      fmt::format("check_file_stat -m 0640 -M 600 -u {} -n 1000 -N 1000 /etc/one", ::geteuid())));
  BOOST_TEST(say("check_file_stat -M 0644 /etc/one") ==
             "failed: /etc/one has the mode 0640, want at least 0644");
  BOOST_TEST(!passes("check_file_stat -o 1000 /etc/one"));
  BOOST_TEST(!passes("check_file_stat -U nobody-at-all /etc/one"));
}

BOOST_AUTO_TEST_CASE(the_firmwares_tables_are_read_once) {
  install(
      "dmidecode",
      "echo >>" + root / "asked" +
          "\nprintf '# x\\nHandle 0x0000, DMI type 0, 26 bytes\\nBIOS Information\\n\\tVersion: "
          "2.1\\n"
          "\\tCharacteristics:\\n\\t\\tPCI is supported\\n\\nHandle 0x1100, DMI type 17, 4 bytes\\n"
          "Memory Device\\n\\tSpeed: 2400 MHz\\n'");
  BOOST_TEST(outline(run("* || PATH=" + root / "bin" +
                         "\n* || check_dmi_data_match 'BIOS Information: Version: 2.1'\n"
                         "* || check_dmi_data_match -h 0 '*: Characteristics: PCI*'\n"
                         "* || check_dmi_data_match -t 'Memory Device' '*Speed: 2400 MHz'\n"
                         "* || check_dmi_data_match -t 0 '*Speed*'\n"
                         "* || check_dmi_data_match -n /2400/\n"
                         "* || check_dmi_raw_data_match ! /Flash/\n")) ==
             "f:2 passed, f:3 passed, f:4 passed, f:5 failed, f:6 failed, f:7 passed");
  BOOST_TEST(get("asked") == "\n");
}

BOOST_AUTO_TEST_CASE(sockets) {
  put("proc/net/tcp", "sl local\n 0: 0100007F:0016 00000000:0000 0A 0:0 0:0 0 900 0 77 1\n");
  put("proc/net/unix", "Num RefCount\n0: 2 0 00010000 0001 01 88 /run/munge.sock\n");
  add({.pid = 50, .command = "sshd"});
  put("proc/50/fd/0", "");
  std::filesystem::create_symlink("socket:[77]", root / "proc/50/fd/3");
  BOOST_TEST(
      passes("check_net_socket -p tcp -s LISTEN -l 127.0.0.1:22 -r '0.0.0.0:*' -u munge -d sshd"));
  BOOST_TEST(passes("check_net_socket -p unix -t STREAM -s LISTENING -l '/munge/'"));
  BOOST_TEST(say("check_net_socket -p unix -d sshd") ==
             "failed: 0 sockets like unix sshd, want one");
  BOOST_TEST(say("check_net_socket -! -n ssh -l '*:22'") == "failed: 1 socket like ssh, want none");
}

BOOST_AUTO_TEST_CASE(commands) {
  BOOST_TEST(passes("check_cmd_status -r 3 sh -c 'exit 3'"));
  BOOST_TEST(passes("check_cmd_status type cd"));
  BOOST_TEST(passes("check_cmd_output -m 2 'seq 3'"));
  BOOST_TEST(say("check_cmd_status no-such-thing").contains("no-such-thing is not found"));
  BOOST_TEST(say("check_cmd_status -t 1 sleep 600") == "timed_out: sleep timed out after 1 s");
  BOOST_TEST(passes("check_cmd_output -t 20 -m 400000 -m '!/x/' -e 'seq 400000'"));
  BOOST_TEST(say("check_cmd_output -m '!/^2/' seq 3") ==
             "failed: the output of seq 3 has a line like /^2/");
  BOOST_TEST(passes("export A=1; B=2\n* || check_cmd_output -m A=1 -m '!B=*' env"));
  request.ended_jobs = {{"17"}};
  BOOST_TEST(run("Plugin: Log 1 20 1 echo job $MUSTER_ENDED_JOBS; exit 2")[0].detail ==
             "bash: exit status 2: job 17");
}

BOOST_AUTO_TEST_CASE(the_tools_of_vendors) {
  install("ping", "case \"$*\" in *up) ;; *) exit 1 ;; esac");
  BOOST_TEST(say("check_net_ping -c 2 up down") == "failed: down does not answer, want an answer");
  install("nvidia-smi", "exit 15");
  BOOST_TEST(say("check_nvsmi_healthmon 8").ends_with("a GPU has fallen off the bus"));
  install("dcgmi", "test \"$*\" = 'diag -r 1'");
  BOOST_TEST(
      passes("NVIDIA_HEALTHMON=dcgmi NVIDIA_HEALTHMON_ARGS='diag -r 1'\n* || check_nv_healthmon"));
  BOOST_TEST(passes("MCELOG=no-such-thing\n* || check_hw_mcelog"));
  install("mcelog", "printf 'corrected memory errors:\\n\\t99 total\\n\\t10 in 24h\\n'");
  BOOST_TEST(say("check_hw_mcelog") == "failed: 10 corrected memory errors in 24h, want at most 9");
  install("dmesg", "echo LustreError");
  BOOST_TEST(!passes("check_cmd_dmesg -m '!/Error/'"));
  install("mdiag", "printf 'Version: 7.2.3 x\\nALERT: full\\nRM[pbs] State: Down\\n'");
  BOOST_TEST(passes("check_moab_sched -v '7.*'"));
  BOOST_TEST(!passes("check_moab_sched -a full"));
  BOOST_TEST(say("check_moab_rm") == "failed: RM[pbs] State: Down, want Active");
  install("qmgr", "echo set server scheduling = False");
  BOOST_TEST(say("check_moab_torque").ends_with("want True"));
}

BOOST_AUTO_TEST_SUITE_END()
