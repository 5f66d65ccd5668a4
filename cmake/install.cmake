# What cmake --install puts where, and the Debian packages. A component is a package.

set(server_programs musterd muster-sweep)
set(cli_programs muster)
# The first hands over to the second, which must lie beside it.
set(agent_programs muster-agent muster-agent-net)
set(sim_programs muster-sim)

add_custom_target(programs)
foreach(component server cli agent sim)
  install(TARGETS ${${component}_programs} DESTINATION bin COMPONENT ${component})
  add_dependencies(programs ${${component}_programs})
endforeach()
if(TARGET muster-scratch)
  install(TARGETS muster-scratch DESTINATION lib COMPONENT agent)
  add_dependencies(programs muster-scratch)
endif()

install(FILES config/musterd.service DESTINATION lib/systemd/system COMPONENT server)
install(FILES config/package/musterd.8 DESTINATION share/man/man8 COMPONENT server)
install(DIRECTORY config/examples DESTINATION share/muster COMPONENT server)
install(PROGRAMS tools/discovery-image DESTINATION bin RENAME muster-discovery-image COMPONENT server)
install(DIRECTORY tools/agent/image DESTINATION share/muster USE_SOURCE_PERMISSIONS COMPONENT server)
install(FILES tools/subscriber.py DESTINATION share/muster/examples COMPONENT server)

install(FILES config/muster-agent.service config/muster-prepare.service
        DESTINATION lib/systemd/system COMPONENT agent)
install(FILES config/package/muster-agent.8 DESTINATION share/man/man8 COMPONENT agent)
install(DIRECTORY tools/slurm tools/flux tools/pbs DESTINATION share/muster USE_SOURCE_PERMISSIONS
        COMPONENT agent PATTERN __pycache__ EXCLUDE)

install(FILES README.md DESTINATION share/doc/muster COMPONENT cli)
install(DIRECTORY docs DESTINATION share/doc/muster COMPONENT cli)
install(CODE [[
  set(share "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share")
  file(MAKE_DIRECTORY "${share}/bash-completion/completions" "${share}/zsh/vendor-completions")
  macro(run_muster)
    execute_process(COMMAND "$<TARGET_FILE:muster>" ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
  endmacro()
  run_muster(manual --out "${share}/man/man1")
  run_muster(completion bash OUTPUT_FILE "${share}/bash-completion/completions/muster")
  run_muster(completion zsh OUTPUT_FILE "${share}/zsh/vendor-completions/_muster")
]] COMPONENT cli)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Muster maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs the hardware of an HPC cluster")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_CLI_PACKAGE_NAME muster)
set(CPACK_DEBIAN_CLI_DESCRIPTION "The command line, and the manual.")
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The hub, which is also a standby or a worker.")
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS "muster (= ${PROJECT_VERSION}), passwd")
set(CPACK_DEBIAN_SERVER_PACKAGE_SUGGESTS "dnsmasq-base, ipxe, muster-agent, slurm-client")
set(CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA
    ${PROJECT_SOURCE_DIR}/config/package/postinst ${PROJECT_SOURCE_DIR}/config/package/prerm)
set(CPACK_DEBIAN_AGENT_DESCRIPTION "The agent for each node, with the schedulers' hooks.")
set(CPACK_DEBIAN_AGENT_PACKAGE_SUGGESTS "glusterfs-server, glusterfs-client")
set(CPACK_DEBIAN_SIM_DESCRIPTION "A simulated machine room, to try Muster on.")
include(CPack)
