set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# A Raspberry Pi 4's core. qemu's default has SVE and pointer authentication, which are slow to emulate.
# -R limits the address space: qemu 7 keeps a record for each page, and some tests reserve terabytes.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -R 128G -L /usr/aarch64-linux-gnu)
