# As aarch64-linux.cmake with Clang, and with the register and the stack checks that Android's NDK takes for itself.
include("${CMAKE_CURRENT_LIST_DIR}/aarch64-linux.cmake")
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
foreach(language C CXX ASM)
  set(CMAKE_${language}_COMPILER_TARGET aarch64-linux-gnu)
  set(CMAKE_${language}_FLAGS_INIT "-ffixed-x18 -fstack-protector-strong")
endforeach()
add_link_options(-fuse-ld=lld)
