#include "messages/scratch/recipe.hpp"

#include <algorithm>

namespace muster::scratch {
namespace {

struct describer {
  std::string operator()(const make_directory& step) const { return "mkdir " + step.path; }
  std::string operator()(const write_file& step) const { return "write " + step.path; }
  std::string operator()(const make_link& step) const {
    return fmt::format("ln -s {} {}", step.target, step.path);
  }
  std::string operator()(const set_attribute& step) const {
    return fmt::format("setfattr -n {} -v 0x{} {}", step.name, step.hex, step.path);
  }
  std::string operator()(const run_once& step) const { return join(step.command, " "); }
  std::string operator()(const start_daemon& step) const {
    return fmt::format("{} &  # until {}", join(step.command, " "),
                       step.port == 0 ? "mounted" : fmt::format("port {} accepts", step.port));
  }
  std::string operator()(const await_output& step) const {
    constexpr std::size_t most_words = 16;
    auto shown = step.command;
    if (shown.size() > most_words) {
      shown.resize(most_words);
      shown.back() = "...";
    }
    return fmt::format("{}  # until {}", join(shown, " "), step.what);
  }
  std::string operator()(expect_mount /*step*/) const { return "# the mount table must have it"; }
};

}  // namespace

std::string to_string(const action& step) {
  return std::visit(describer{}, step);
}

bool is_plain_path(std::string_view path) {
  const auto is_allowed = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view{"/-_.+@"}.contains(static_cast<char>(letter));
  };
  const auto is_name = [](auto name) { return !name.empty() && name != "." && name != ".."; };
  return path.starts_with('/') && std::ranges::all_of(path, is_allowed) &&
         std::ranges::all_of(split(path.substr(1), '/'), is_name);
}

result<cast> cast::of(const scratch_plan& plan) {
  auto spec = parse_scratch_spec(plan.spec);
  if (!spec)
    return pass(spec);
  if (!is_scratch_job(plan.id.job) || !is_plain_path(plan.mount) ||
      !plan.mount.ends_with("/" + plan.id.job))
    return fail("'{}' is no mount point for this job", printable(plan.mount));
  cast all{plan, std::move(*spec), {}, unfold(plan.metadata), unfold(plan.storage)};
  if (all.storage.empty() || plan.port == 0 || (!all.spec.disk && all.spec.ram_bytes == 0) ||
      (all.spec.mirror == true && all.storage.size() % 2 != 0))
    return fail("the plan is not whole");
  if (plan.addresses.empty())
    return all;
  const auto nodes = unfold(plan.nodes);
  auto addresses = unfold_addresses(plan.addresses, nodes.size());
  if (!addresses)
    return pass(addresses);
  for (std::size_t index = 0; index < nodes.size(); ++index)
    all.addresses[nodes[index]] = std::move((*addresses)[index]);
  return all;
}

std::string cast::address_of(const std::string& node) const {
  const auto found = addresses.find(node);
  return found == addresses.end() ? "" : found->second;
}

const backend& backend_of(scratch_backend kind) {
  if (kind == scratch_backend::glusterfs)
    return glusterfs();
  return beegfs(kind == scratch_backend::beegfs7 ? 7 : 8);
}

std::vector<scratch_phase> start_phases(const scratch_plan& plan) {
  auto phases = backend_of(plan.backend).phases();
  phases.insert(phases.begin(), scratch_phase::check);
  if (!parse_scratch_spec(plan.spec).value_or(scratch_spec{}).in.empty())
    phases.push_back(scratch_phase::stage_in);
  return phases;
}

}  // namespace muster::scratch
