# It has no GoogleTest in it, so that `make peer` can compile the same file against ExecuTorch's own headers.
wick_executable(executorch_app SOURCES app.cc LIBRARIES wick::executorch)
wick_compile_quickly(executorch_app)
add_test(NAME executorch_app COMMAND executorch_app WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
