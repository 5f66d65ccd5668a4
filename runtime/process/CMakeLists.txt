muster_library(runtime_process messages spdlog::spdlog)
