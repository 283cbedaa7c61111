add_subdirectory(c)
add_subdirectory(custom_op)
add_subdirectory(digits)
add_subdirectory(executor_runner)
