// GlusterFS with no glusterd: a brick on each storage node and a FUSE client on every node, both
// from volume files that are made here.
#include <algorithm>

#include "messages/scratch/recipe.hpp"

namespace muster::scratch {
namespace {

std::string volume(std::string_view name, std::string_view type, const words& options,
                   const words& below = {}) {
  auto text = fmt::format("volume {}\n  type {}\n", name, type);
  for (const auto& option : options)
    text += fmt::format("  option {}\n", option);
  if (!below.empty())
    text += fmt::format("  subvolumes {}\n", join(below, " "));
  return text + "end-volume\n";
}

std::string volume_id(const scratch_plan& plan) {
  return fmt::format("{:016x}8000{:012x}", plan.id.generation, plan.port);
}

std::string family_of(const server& brick) {
  return brick.address.contains(':') ? "transport.address-family inet6"
                                     : "transport.address-family inet";
}

std::string brick_file(const cast& all, const place& here, const server& own) {
  const auto brick = here.store + "/brick";
  auto uuid = volume_id(all.plan);
  for (const std::size_t at : {20, 16, 12, 8})
    uuid.insert(at, "-");
  return volume("posix", "storage/posix", {"directory " + brick, "volume-id " + uuid}) +
         volume("acl", "features/access-control", {}, {"posix"}) +
         volume("locks", "features/locks", {}, {"acl"}) +
         volume("threads", "performance/io-threads", {}, {"locks"}) +
         volume("brick", "features/index", {"index-base " + brick + "/.glusterfs/indices"},
                {"threads"}) +
         volume(
             "server", "protocol/server",
             {"transport-type tcp", family_of(own), "transport.socket.bind-address " + own.address,
              fmt::format("transport.socket.listen-port {}", own.port),
              "transport.listen-backlog 1024", "rpc-auth-allow-insecure on",
              "auth.login.brick.allow job", "auth.login.job.password " + here.secret},
             {"brick"});
}

std::string client_file(const cast& all, const place& here, const std::vector<server>& bricks) {
  std::string text;
  std::string own;
  words parts;
  for (const auto& brick : bricks) {
    const auto& name = parts.emplace_back(fmt::format("c{}", parts.size()));
    own = brick.node == here.node ? name : own;
    text += volume(name, "protocol/client",
                   {"transport-type tcp", family_of(brick), "remote-host " + brick.address,
                    fmt::format("remote-port {}", brick.port), "remote-subvolume brick",
                    "username job", "password " + here.secret, "ping-timeout 10"});
  }
  if (all.spec.mirror == true) {
    // Neighbours tend to share a blade, so a pair has one brick from each half.
    const auto half = parts.size() / 2;
    words pairs;
    for (std::size_t index = 0; index < half; ++index)
      text += volume(pairs.emplace_back(fmt::format("pair{}", index)), "cluster/replicate", {},
                     {parts[index], parts[half + index]});
    parts = std::move(pairs);
  }
  text += all.spec.prefer_local == true && !own.empty()
              ? volume("spread", "cluster/nufa", {"local-volume-name " + own}, parts)
              : volume("spread", "cluster/distribute", {}, parts);
  const bool is_small = !all.spec.disk && all.spec.ram_bytes < std::uint64_t{8} << 30U;
  return text +
         volume("stripes", "features/shard",
                {is_small ? "shard-block-size 4MB" : "shard-block-size 64MB"}, {"spread"}) +
         volume("behind", "performance/write-behind", {}, {"stripes"}) +
         volume("scratch", "meta", {"meta-dir-name ." + here.secret}, {"behind"});
}

words daemon(const char* program, const std::string& file) {
  return {program, "--no-daemon", "--log-level=WARNING", "--log-file=/dev/stderr",
          "--volfile=" + file};
}

class gluster_backend final : public backend {
 public:
  std::vector<scratch_phase> phases() const override {
    return {scratch_phase::servers, scratch_phase::mount};
  }

  actions recipe(scratch_phase phase, const cast& all, const place& here) const override {
    const auto bricks = servers(all);
    if (phase == scratch_phase::mount)
      return mount(all, here, bricks);
    const auto own = std::ranges::find(bricks, here.node, &server::node);
    if (phase != scratch_phase::servers || own == bricks.end())
      return {};
    // The root of the file system takes its owner and mode from these, so it is never open to all.
    const auto brick = here.store + "/brick";
    const auto file = here.directory + "/brick.vol";
    return {make_directory{brick, true},
            make_directory{brick + "/.glusterfs"},
            make_directory{brick + "/.glusterfs/indices"},
            set_attribute{brick, "trusted.glusterfs.volume-id", volume_id(all.plan)},
            write_file{file, brick_file(all, here, *own)},
            start_daemon{"storage", daemon("glusterfsd", file), own->port}};
  }

  std::vector<server> servers(const cast& all) const override {
    std::vector<server> bricks;
    bricks.reserve(all.storage.size());
    // Nodes that are containers of one host may share its address.
    std::map<std::string, unsigned> earlier;
    for (const auto& node : all.storage) {
      const auto address = all.address_of(node);
      const auto offset = address.empty() ? 0 : earlier[address]++ % scratch_ports;
      bricks.push_back({node, address, static_cast<std::uint16_t>(all.plan.port + offset)});
    }
    return bricks;
  }

  /// The client also mounts with no brick at all, so only its own count of connections is proof.
  std::optional<await_output> connections(const cast& all, const place& here) const override {
    words probe{"cat"};
    for (std::size_t index = 0; index < all.storage.size(); ++index)
      probe.push_back(fmt::format("{}/meta/graphs/active/c{}/private", here.directory, index));
    return await_output{"every brick is connected", probe, {"connected = 1"}, all.storage.size()};
  }

  words programs() const override { return {"glusterfsd", "glusterfs"}; }
  std::string_view module() const override { return "fuse"; }

 private:
  actions mount(const cast& all, const place& here, const std::vector<server>& bricks) const {
    const auto file = here.directory + "/client.vol";
    // The usual .meta shows the secret to the user, who could then pass for root with the bricks.
    // So that gets a name which no path has, and ours one that is on no command line.
    const auto meta = here.directory + "/meta";
    auto client = daemon("glusterfs", file);
    client.insert(client.end(), {"--xlator-option=meta-autoload.meta-dir-name=/",
                                 "--fuse-mountopts=nosuid,nodev", all.plan.mount});
    return {write_file{file, client_file(all, here, bricks)}, start_daemon{"client", client},
            make_link{meta, all.plan.mount + "/." + here.secret}, *connections(all, here),
            await_output{"it is the user's alone",
                         {"stat", "--format=%u:%g=%a.", all.plan.mount},
                         {here.owner + "=700."},
                         1}};
  }
};

}  // namespace

const backend& glusterfs() {
  static const gluster_backend one;
  return one;
}

}  // namespace muster::scratch
