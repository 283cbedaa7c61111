# A project that has its own XNNPACK before it fetches wick, and checks that wick leaves it alone.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES C CXX)
enable_testing()

# It borrows wick's recipe, so that ccache has the objects already.
block()
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  include("${RECIPES}/fetch.cmake")
  include("${RECIPES}/xnnpack.cmake")
endblock()

get_cmake_property(cached_before CACHE_VARIABLES)
add_subdirectory("${APP}" app)

get_cmake_property(leaked CACHE_VARIABLES)
list(REMOVE_ITEM leaked ${cached_before})
list(FILTER leaked INCLUDE REGEX "^(BUILD_|CPACK_|CMAKE_.*(LAUNCHER|FLAGS|STANDARD|INDEPENDENT_CODE))")
if(leaked)
  message(FATAL_ERROR "wick set ${leaked} in its parent's cache")
endif()
foreach(target wick_cli wick_archive gtest)
  if(TARGET ${target})
    message(FATAL_ERROR "wick gave its parent the target ${target}")
  endif()
endforeach()
