// BeeGFS 7 and 8, with the options that their own `beeond` passes. Unlike there, the daemons stay
// in the foreground, always have a secret, and every wait is for a state.
#include <algorithm>

#include "messages/scratch/recipe.hpp"

namespace muster::scratch {
namespace {

/// BeeGFS adds one shift to all of its usual ports, which are 8000 and these.
enum port_offset : std::uint16_t { storage_at = 3, meta_at = 5, helper_at = 6, management_at = 8 };
constexpr unsigned grpc_at = 10;
constexpr int usual_first_port = 8000;

words operator+(words left, const words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::uint16_t port_of(const cast& all, unsigned offset) {
  return static_cast<std::uint16_t>(all.plan.port + offset);
}

/// The commands of one node.
class script {
 public:
  script(unsigned version, const cast& all, const place& here)
      : is_old_{version == 7}, all_{all}, here_{here} {}

  actions management() const {
    actions steps{write_file{secret_file_, here_.secret}};
    if (!manages_)
      return steps;
    const auto data = here_.store + "/management";
    steps.emplace_back(make_directory{data});
    if (is_old_) {
      steps.emplace_back(
          daemon("management", {"beegfs-mgmtd", "storeMgmtdDirectory=" + data}, management_at));
      return steps;
    }
    const words program{"beegfs-mgmtd", "--db-file", data + "/beegfs-mgmtd.sqlite3"};
    steps.emplace_back(run_once{program + words{"--init"}});
    steps.emplace_back(start_daemon{
        "management",
        program + words{"--tls-disable", "--auth-file", secret_file_, "--port-shift", shift_},
        port_of(all_, grpc_at)});
    return steps;
  }

  actions servers() const {
    actions steps;
    if (has(all_.storage)) {
      steps.emplace_back(make_directory{here_.store + "/storage"});
      steps.emplace_back(daemon(
          "storage",
          {"beegfs-storage", host_option_, "storeStorageDirectory=" + here_.store + "/storage"},
          storage_at));
    }
    if (has(all_.metadata)) {
      words command{"beegfs-meta", host_option_, "storeMetaDirectory=" + here_.store + "/meta"};
      // Before Linux 6.6, tmpfs has no attributes for users.
      if (!all_.spec.disk)
        command.emplace_back("storeUseExtendedAttribs=false");
      steps.emplace_back(make_directory{here_.store + "/meta"});
      steps.emplace_back(daemon("metadata", command, meta_at));
    }
    return steps;
  }

  actions targets() const {
    if (!manages_)
      return {};
    actions steps;
    await_targets(steps, "storage", all_.storage.size());
    await_targets(steps, "meta", all_.metadata.size());
    if (all_.spec.mirror != true)
      return steps;
    steps.emplace_back(pair_up("storage"));
    if (all_.metadata.size() % 2 != 0)
      return steps;
    steps.emplace_back(pair_up("meta"));
    // It fails until the metadata servers have heard of their groups.
    steps.emplace_back(await_output{
        "metadata is mirrored",
        control() + (is_old_ ? words{"--mirrormd"} : words{"mirror", "init", "--yes"})});
    await_targets(steps, "meta", all_.metadata.size());
    return steps;
  }

  actions helper() const { return {daemon("helper", {"beegfs-helperd"}, helper_at)}; }

  actions mount() const {
    auto options = words{"nosuid", "nodev", host_option_} + link_options();
    if (all_.spec.prefer_local == true && has(all_.storage))
      options.push_back("tunePreferredStorageFile=" + here_.store + "/storage/targetNumID");
    if (all_.spec.prefer_local == true && has(all_.metadata))
      options.push_back("tunePreferredMetaFile=" + here_.store + "/meta/nodeNumID");
    return {run_once{{"mount", "-t", "beegfs", "beegfs_ondemand", all_.plan.mount, "-o",
                      join(options, ",")}},
            expect_mount{}, await_output{"it answers", {"stat", all_.plan.mount}}};
  }

  actions tune() const {
    if (!manages_)
      return {};
    const bool mirrors = all_.spec.mirror == true;
    const auto width = std::to_string(
        all_.spec.prefer_local == true ? 1 : all_.storage.size() / (mirrors ? 2 : 1));
    const auto pattern =
        is_old_ ? words{"--setpattern", mirrors ? "--pattern=buddymirror" : "--pattern=raid0",
                        "--chunksize=512k", "--numtargets=" + width}
                : words{"entry",         "set", "--chunk-size", "512ki",
                        "--num-targets", width, "--pattern",    mirrors ? "mirrored" : "raid0"};
    const words mount{all_.plan.mount};
    return {run_once{words{"chmod", "700"} + mount}, run_once{words{"chown", here_.owner} + mount},
            run_once{control() + pattern + mount}};
  }

 private:
  bool has(const words& role) const { return std::ranges::count(role, here_.node) > 0; }

  words link_options() const {
    const words options{"connPortShift=" + shift_, "connAuthFile=" + secret_file_};
    return is_old_ ? options : options + words{"connDisableAuthentication=false"};
  }

  start_daemon daemon(const std::string& name, const words& command, unsigned offset) const {
    return {name,
            command + link_options() +
                words{"runDaemonized=false",
                      fmt::format("logStdFile={}/{}.log", here_.directory, name)},
            port_of(all_, offset)};
  }

  words control() const {
    if (is_old_)
      return {"beegfs-ctl", "--" + host_option_, "--connPortShift=" + shift_,
              "--connAuthFile=" + secret_file_};
    return {"beegfs",
            "--mgmtd-addr",
            fmt::format("{}:{}", host_.contains(':') ? "[" + host_ + "]" : host_,
                        port_of(all_, grpc_at)),
            "--tls-disable",
            "--auth-file",
            secret_file_};
  }

  void await_targets(actions& steps, const std::string& type, std::size_t count) const {
    const words list{"target", "list", "--node-type", type};
    steps.emplace_back(await_output{
        fmt::format("all {} targets are online and good", type),
        control() + (is_old_ ? words{"--listtargets", "--nodetype=" + type, "--state"}
                             : list + words{"--state", "--columns", "reachability,consistency"}),
        {"online", "good"},
        count});
    if (!is_old_)
      steps.emplace_back(
          await_output{.what = fmt::format("all {} targets have space", type),
                       .command = control() + list + words{"--raw", "--columns", "space"},
                       .unwanted = "-"});
  }

  run_once pair_up(const std::string& type) const {
    return {control() +
            (is_old_ ? words{"--addmirrorgroup", "--nodetype=" + type, "--automatic", "--force"}
                     : words{"mirror", "autocreate", type})};
  }

  bool is_old_;
  const cast& all_;
  const place& here_;
  bool manages_ = here_.node == all_.plan.management;
  std::string host_ = all_.address_of(all_.plan.management);
  std::string host_option_ = "sysMgmtdHost=" + host_;
  std::string shift_ = std::to_string(all_.plan.port - usual_first_port);
  std::string secret_file_ = here_.directory + "/conn.auth";
};

class beegfs_backend final : public backend {
 public:
  explicit beegfs_backend(unsigned version) : version_{version} {}

  std::vector<scratch_phase> phases() const override {
    using enum scratch_phase;
    if (version_ == 7)
      return {management, servers, targets, helper, mount, tune};
    return {management, servers, targets, mount, tune};
  }

  actions recipe(scratch_phase phase, const cast& all, const place& here) const override {
    const script node{version_, all, here};
    switch (phase) {
      case scratch_phase::management:
        return node.management();
      case scratch_phase::servers:
        return node.servers();
      case scratch_phase::targets:
        return node.targets();
      case scratch_phase::helper:
        return node.helper();
      case scratch_phase::mount:
        return node.mount();
      case scratch_phase::tune:
        return node.tune();
      default:
        return {};
    }
  }

  std::vector<server> servers(const cast& all) const override {
    std::vector<server> found;
    const auto add = [&](const words& nodes, unsigned offset) {
      for (const auto& node : nodes)
        found.push_back({node, all.address_of(node), port_of(all, offset)});
    };
    add({all.plan.management}, version_ == 7 ? unsigned{management_at} : grpc_at);
    add(all.metadata, meta_at);
    add(all.storage, storage_at);
    return found;
  }

  words programs() const override {
    return words{"beegfs-mgmtd", "beegfs-meta", "beegfs-storage"} +
           (version_ == 7 ? words{"beegfs-helperd", "beegfs-ctl"} : words{"beegfs"});
  }

  std::string_view module() const override { return "beegfs"; }

 private:
  unsigned version_;
};

}  // namespace

const backend& beegfs(unsigned version) {
  static const beegfs_backend seven{7};
  static const beegfs_backend eight{8};
  return version == 7 ? seven : eight;
}

}  // namespace muster::scratch
