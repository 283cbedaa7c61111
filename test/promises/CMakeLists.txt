# Each release's folder is a project of its own, which `make package-check` also builds against the package.
add_subdirectory(0.1)

add_test(NAME promises_are_unchanged COMMAND sha256sum --check --quiet test/promises/unchanged.sha256
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME command_of_0.1 COMMAND test/promises/0.1/command.sh ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:wick_cli>
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
