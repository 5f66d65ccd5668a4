muster_library(hub_settings config care_rules)
muster_program(musterd hub_settings root)
add_dependencies(musterd muster-sweep)
