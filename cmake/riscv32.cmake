# A 32-bit RISC-V core without floating point, such as the ESP32-C6's, with Debian's compiler and picolibc.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR riscv32)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_CXX_COMPILER riscv64-unknown-elf-g++)
set(CMAKE_C_FLAGS_INIT "-march=rv32imac -mabi=ilp32 --specs=picolibc.specs")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

# That compiler has no C++ library, and the core needs only the headers of one. Those for bare-metal Arm are of
# the same GCC, and are set up alike: 32 bits, no threads, and the newlib that picolibc comes from. They have to
# come before the C library's, which rules out -isystem.
file(GLOB headers /usr/include/newlib/c++/*)
list(GET headers -1 headers)
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -I${headers} -isystem ${headers}/arm-none-eabi")
