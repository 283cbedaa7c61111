# ExecuTorch's names over wick's public API. They are only headers, and only this target has them in reach.
add_library(wick_executorch INTERFACE)
add_library(wick::executorch ALIAS wick_executorch)
target_include_directories(wick_executorch INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(wick_executorch INTERFACE wick::wick)
