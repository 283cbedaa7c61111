# A project of its own, which wick's build leaves out. docs/packages.md shows each way to build it.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type")
project(app LANGUAGES CXX)

set(WICK_GIT_URL "" CACHE STRING "A repository to build wick from, in place of an installed package")
set(WICK_GIT_TAG main CACHE STRING "Its branch, tag or commit")
if(WICK_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(wick GIT_REPOSITORY "${WICK_GIT_URL}" GIT_TAG "${WICK_GIT_TAG}")
  FetchContent_MakeAvailable(wick)
else()
  find_package(wick 0.1 REQUIRED)
endif()

add_executable(app main.cc)
target_link_libraries(app PRIVATE wick::wick)
