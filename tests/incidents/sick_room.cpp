#include "tests/incidents/sick_room.hpp"

namespace muster::test {

void sick_room::start(const std::string& settings) {
  dir.write("checks.conf",
            "dumpdon: on\nsuspectenable: n\nAlps: Reboot 10 20 1\nMemory: Admindown 10 20 1 100\n");
  settings_ = settings + "\n[agents]\n" + agent_settings +
              "heartbeat = '500ms'\n[health]\nchecks = 'checks.conf'\n"
              "[remediation]\nattempts = 9\n[power]\nstagger = '10ms'\n";
  start_hub(settings_);
  auto plan = usual_plan;
  plan.replace(plan.find("s[0-3]b0"), 8, "s[0-7]b[0-1]");
  plan.replace(plan.find("cn[1-8]"), 7, "cn[1-32]");
  attempt("credentials set --factory --user root", {"MUSTER_PASSWORD=Factory-Secret"});
  muster("plan import " + dir.write("plan.toml", plan));
  muster("layout load power " +
         dir.write("power.conf",
                   "Types=Center,Feed,Node\nRoot=hall\nEntity=hall Type=Center Enclosed=feed[1-4]\n"
                   "Entity=feed[1-4] Type=Feed Enclosed=cn[1-32]\n"));
  start_sim(sim_options.empty() ? words{"--announce", client_info()["ssdp"].text()} : sim_options,
            plan);
  wait_until("all are on", [&] { return json("status")["states"]["On"] == 32; });
  muster("agent enroll @all " + enroll_options + " --out " + dir / "ids");
  sim("agents " + dir / "ids");
  await_ready();
}

void sick_room::restart_hub(int signal) {
  stop_hub(signal);
  start_hub(settings_);
}

void sick_room::await_ready() {
  wait_until("all are Ready and well", [&] {
    const auto room = json("status");
    return room["states"]["Ready"] == 32 && room["troubles"].items().empty() &&
           room["queue"]["running"] == 0;
  });
}

std::string sick_room::await_why(const std::string& node, const std::string& phrase) {
  std::string answer;
  wait_until("why says " + phrase, [&] {
    answer = muster("why " + node);
    return answer.contains(phrase);
  });
  return answer;
}

}  // namespace muster::test
