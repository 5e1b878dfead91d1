# What `cmake --install` and the packages put where. Packages choose among the components.

install(TARGETS ibmedic COMPONENT program)

find_program(PYTHON python3 REQUIRED)
set(manuals ${PROJECT_BINARY_DIR}/manuals)
add_custom_command(
  OUTPUT ${manuals}/ibmedic.bash
  COMMAND ${PYTHON} ${PROJECT_SOURCE_DIR}/packaging/manuals.py ${manuals}
          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:ibmedic>
  DEPENDS ibmedic packaging/manuals.py packaging/completion.bash.in packaging/files.roff
  COMMENT "Writing the man pages and the completion")
add_custom_target(manuals_from_help ALL DEPENDS ${manuals}/ibmedic.bash)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME files)
install(DIRECTORY ${manuals}/man1 TYPE MAN)
install(FILES ${manuals}/ibmedic.bash RENAME ibmedic
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY docs/ TYPE DOC)

set(shared ${CMAKE_INSTALL_DATADIR}/ibmedic)
install(DIRECTORY config/ DESTINATION ${shared}
        REGEX "/(prolog|health-check|task-prolog|print-settings)$"
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                    WORLD_EXECUTE)

# systemd looks under lib, even where libraries go to lib64.
install(FILES systemd/ibmedic-agent.service systemd/ibmedic-collector.service
        DESTINATION lib/systemd/system)
install(FILES systemd/ibmedic.sysusers DESTINATION lib/sysusers.d RENAME ibmedic.conf)
install(FILES systemd/ibmedic.tmpfiles DESTINATION lib/tmpfiles.d RENAME ibmedic.conf)
install(FILES systemd/60-ibmedic.rules DESTINATION lib/udev/rules.d)

# Only a package manager may write here, since it knows how to keep the operator's changes.
install(FILES config/ibmedic.toml DESTINATION /etc/ibmedic COMPONENT etc EXCLUDE_FROM_ALL)
