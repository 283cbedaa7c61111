# Images for qemu's boards. `make firmware` builds and runs them.

# add_image(name source...) links name.elf with the start-up code, and with no C++ library.
function(add_image name)
  set(board "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  string(REGEX MATCH "^(cortex-m|riscv)" core "${CMAKE_SYSTEM_PROCESSOR}")
  wick_executable(${name} SOURCES ${ARGN} "${board}/board.cc" "${board}/${core}.cc" LIBRARIES wick::core)
  set(c_library_of_cortex-m c_nano)
  set(c_library_of_riscv c)
  set(CMAKE_CXX_STANDARD_LIBRARIES "-lm -l${c_library_of_${core}} -lgcc" PARENT_SCOPE)  # These come last in the link.
  target_compile_options(${name} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics)
  target_link_options(${name} PRIVATE -nostdlib "-T${board}/${core}.ld" "-T${board}/board.ld"
                                      "LINKER:-Map=${PROJECT_BINARY_DIR}/${name}.map")
  set_target_properties(${name} PROPERTIES
    SUFFIX .elf RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" LINK_DEPENDS "${board}/${core}.ld;${board}/board.ld")
endfunction()

# The image runs `model` on the inputs in `bundle`, and allows this much error in a probability.
macro(add_digits_image name model bundle tolerance)
  add_image(${name} main.cc)
  wick_embed(${name} MODEL ../digits/${model} NAME digits OPTIMIZE)
  wick_embed(${name} MODEL ../digits/${bundle} NAME cases)
  target_compile_definitions(${name} PRIVATE TOLERANCE=${tolerance})
endmacro()

add_digits_image(firmware digits.pte digits.bpte 1e-5)
# A layer may round to the step beside PyTorch's, so this allows one 8-bit step of a probability.
add_digits_image(firmware_int8 digits_int8.pte digits_int8.bpte 0.004)
# Must fail, as the float model does not give the quantized one's outputs.
add_digits_image(mismatch digits.pte digits_int8.bpte 1e-5)
