# Builds the int8 digits example through zephyr/, for a Cortex-M4. It stands in for Zephyr's build, with only
# what the module uses of that: flags that come from zephyr_interface alone, and the options as variables.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(like_zephyr C CXX)
get_filename_component(root ../../.. ABSOLUTE)

set(cpu -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16)
add_library(zephyr_interface INTERFACE)
target_compile_options(zephyr_interface INTERFACE ${cpu} -Os -std=c++17 -fno-exceptions -fno-rtti -ffunction-sections
                                                  -fdata-sections)
add_custom_target(zephyr_generated_headers)
add_library(app STATIC)
target_link_libraries(app PUBLIC zephyr_interface)

set(CONFIG_WICK y)
set(CONFIG_WICK_MESSAGES y)
add_subdirectory("${root}/zephyr" modules/wick)

# As in an application.
target_sources(app PRIVATE "${root}/examples/firmware/main.cc")
target_link_libraries(app PRIVATE wick::core)
wick_embed(app MODEL "${root}/examples/digits/digits_int8.pte" NAME digits)
wick_embed(app MODEL "${root}/examples/digits/digits_int8.bpte" NAME cases)
target_compile_definitions(app PRIVATE TOLERANCE=0.004)
target_include_directories(app PUBLIC "${root}")

set(board "${root}/examples/firmware")
add_executable(zephyr.elf "${board}/board.cc" "${board}/cortex-m.cc")
target_link_libraries(zephyr.elf PRIVATE app)
set(CMAKE_CXX_STANDARD_LIBRARIES "-lm -lc_nano -lgcc")
target_link_options(zephyr.elf PRIVATE ${cpu} -nostdlib "-T${board}/cortex-m.ld" "-T${board}/board.ld" LINKER:--gc-sections)
