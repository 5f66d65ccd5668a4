#include "tools/agent/checks/checker.hpp"

#include <malloc.h>

#include "config/checks/check_files.hpp"
#include "tools/agent/checks/check_run.hpp"

namespace muster::agent {

checker::checker(std::string hostname, std::string state_dir, std::string root)
    : host_{new host{std::move(hostname), std::move(root), xid_log{std::move(state_dir)}}} {
  ensure(configure({default_check_file()}).has_value(), "the default checks are sound");
}

result<> checker::configure(const std::vector<check_file>& files) {
  const std::lock_guard lock{guard_};
  if (setup_ && setup_->files == files)
    return {};
  auto plan = read_checks(files);
  if (auto faults = plan.faults(); !faults)
    return faults;
  setup_ = std::make_shared<check_setup>(files, std::move(plan));
  return {};
}

std::vector<check_result> checker::run(const check_request& request) {
  std::unique_lock lock{guard_};
  const auto setup = setup_;
  lock.unlock();
  auto results = run_checks(*setup, std::make_shared<host_view>(host_, request), own_variables_);
  // The memory belongs to the next job.
  ::malloc_trim(0);
  return results;
}

void checker::stop() {
  host_->helpers->stop();
}

void checker::stand_alone(shell_variables variables, int twin) {
  own_variables_ = std::move(variables);
  host_->twin = twin;
}

}  // namespace muster::agent
