# All but main() is a library, for the tests.
wick_library(executor_runner_library SOURCES flags.cc runner.cc values.cc PUBLIC wick::wick)
# It spends its time in wick.
target_compile_options(executor_runner_library PRIVATE -O0)
wick_executable(executor_runner SOURCES main.cc LIBRARIES executor_runner_library)
