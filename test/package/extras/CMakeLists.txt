# Uses what the package has beside wick::wick.
cmake_minimum_required(VERSION 3.25)
project(extras LANGUAGES CXX)
find_package(wick REQUIRED)

add_executable(core ../../firmware/main.cc)
target_link_libraries(core PRIVATE wick::core)

add_executable(ported ported.cc)
target_link_libraries(ported PRIVATE wick::executorch)

add_executable(chat chat.cc)
target_link_libraries(chat PRIVATE wick::text)
