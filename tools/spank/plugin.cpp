// The SPANK plugin behind --scratch and --no-scratch. At submission it checks the SPEC and passes
// it to the prolog. On a node it reads the prolog's note, and sets MUSTER_SCRATCH or fails the
// task, which unlike a failed prolog drains no node.
#include <slurm/slurm_version.h>
#include <unistd.h>

#include "messages/scratch_spec.hpp"
#include "tools/agent/scratch/notes.hpp"

// The header declares the callbacks with C++ linkage.
#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>

extern const char plugin_name[] = "muster-scratch";
extern const char plugin_type[] = "spank";
extern const unsigned plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned spank_plugin_version = 1;
}
#pragma GCC visibility pop

namespace {

using namespace muster;

struct {
  std::string state_dir = agent::usual_state_dir;
  bool is_on_by_default = false;
  /// The last of the two options decides.
  std::optional<std::string> spec;
  bool declines = false;
  std::string note;
} job;

int on_scratch(int /*value*/, const char* text, int is_remote) {
  // An option with no value comes back from the environment as this.
  const std::string_view given = text == nullptr || text == std::string_view{"(null)"} ? "" : text;
  const auto spec = parse_scratch_spec(given);
  if (!spec && is_remote == 0) {
    slurm_error("--scratch: %s", spec.error().message.c_str());
    return -1;
  }
  job.spec = to_string(spec.value_or(scratch_spec{}));
  job.declines = job.declines && is_remote != 0;
  return 0;
}

int on_no_scratch(int /*value*/, const char* /*text*/, int /*is_remote*/) {
  job.declines = true;
  return 0;
}

void read_argument(std::string_view argument) {
  if (argument == "default=on" || argument == "default=off") {
    job.is_on_by_default = argument == "default=on";
  } else if (argument.starts_with("state=")) {
    job.state_dir = argument.substr(argument.find('=') + 1);
    std::array<char, 256> host{};
    ::gethostname(host.data(), host.size() - 1);
    if (const auto at = job.state_dir.find("%h"); at != std::string::npos)
      job.state_dir.replace(at, 2, host.data());
  } else {
    slurm_error("muster-scratch: plugstack.conf: '%s' is neither state=DIR nor default=on",
                printable(argument).c_str());
  }
}

int add_option(spank_t handle, const char* name, const char* usage, spank_opt_cb_f callback) {
  constexpr int optional_value = 2;
  const bool has_value = callback == on_scratch;
  spank_option option{const_cast<char*>(name),
                      has_value ? const_cast<char*>("SPEC") : nullptr,
                      const_cast<char*>(usage),
                      has_value ? optional_value : 0,
                      0,
                      callback};
  return spank_option_register(handle, &option);
}

}  // namespace

int slurm_spank_init(spank_t handle, int count, char** arguments) {
  for (int index = 0; index < count; ++index)
    read_argument(arguments[index]);
  add_option(handle, "scratch",
             "Give the job a file system on its own nodes, at $MUSTER_SCRATCH. SPEC is a list of "
             "ram=SIZE, disk, mirror, prefer-local, storage=N, meta=N, storage-on=WHERE, "
             "meta-on=WHERE, in=DIR and out=DIR.",
             on_scratch);
  add_option(handle, "no-scratch", "Give the job no such file system.", on_no_scratch);
  return 0;
}

int slurm_spank_init_post_opt(spank_t handle, int /*count*/, char** /*arguments*/) {
  const auto context = spank_context();
  if (std::uint32_t id = 0; context == S_CTX_REMOTE) {
    // Only root can read the note, and a task no longer is.
    if (spank_get_item(handle, S_JOB_ID, &id) == ESPANK_SUCCESS)
      job.note = agent::read_note(job.state_dir, std::to_string(id));
    // A job that is submitted from within another inherits that one's variables.
    if (job.note.starts_with('/'))
      spank_setenv(handle, "MUSTER_SCRATCH", job.note.c_str(), 1);
    else
      spank_unsetenv(handle, "MUSTER_SCRATCH");
    return 0;
  }
  if ((context != S_CTX_LOCAL && context != S_CTX_ALLOCATOR) || job.declines ||
      (!job.spec && !job.is_on_by_default))
    return 0;
  if (!job.spec)
    spank_job_control_setenv(handle, "MUSTER_SCRATCH_IMPLIED", "1", 1);
  const auto spec = job.spec.value_or("default");
  return spank_job_control_setenv(handle, "MUSTER_SCRATCH", spec.c_str(), 1) == ESPANK_SUCCESS ? 0
                                                                                               : -1;
}

int slurm_spank_task_init(spank_t /*handle*/, int /*count*/, char** /*arguments*/) {
  if (job.note.starts_with(agent::refusal_mark))
    slurm_error("no scratch: %s", job.note.c_str() + agent::refusal_mark.size());
  else if (job.note.empty() && job.spec && !job.declines)
    slurm_error(
        "no scratch: the job's allocation did not ask for it, or Muster's prolog has not run");
  else
    return 0;
  return -1;
}
