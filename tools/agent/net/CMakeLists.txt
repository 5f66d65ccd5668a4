muster_program(muster-agent-net agent agent_daemon)
