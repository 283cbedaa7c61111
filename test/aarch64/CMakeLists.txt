# What only an emulator can show: which code runs, and other machines than the toolchain file's.
if(NOT CMAKE_CROSSCOMPILING_EMULATOR MATCHES "qemu-aarch64")
  return()
endif()

# qemu_test(name [qemu's flags...] program [arguments...])
function(qemu_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS emulated)
endfunction()

# qemu names each function whose code it translates.
function(expect_function name fixture function)
  qemu_test(${name} -d in_asm $<TARGET_FILE:wick_cli> run --as-is test/fixtures/${fixture}.pte)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "\nIN: ${function}")
endfunction()
expect_function(xnnpack_uses_neon cnn_xnnpack "xnn_f32_igemm_[a-z0-9_]*neonfma")
expect_function(highway_uses_neon transformer_portable "_ZN4wick4simd18N_NEON_WITHOUT_AES[A-Za-z0-9_]*multiply_tile")

# A CPU with every row of the kernel table.
set(table $<TARGET_FILE:kernels_test> --gtest_brief=1 "--gtest_filter=KernelTable.*:Recorded.fused:Recorded.integer")
qemu_test(kernel_table -cpu max,sve=off,pauth=off ${table})
qemu_test(kernel_table_has_i8mm -cpu max,sve=off,pauth=off -d in_asm $<TARGET_FILE:kernels_test> --gtest_filter=Recorded.integer)
set_tests_properties(kernel_table_has_i8mm PROPERTIES PASS_REGULAR_EXPRESSION "\nIN: [A-Za-z0-9_]*sum_byte_tiles")

# A Raspberry Pi 5's core, which adds fp16 and dot products, and the larger pages of Android, iOS and servers.
set(api $<TARGET_FILE:api_test> --gtest_brief=1 "--gtest_filter=*PyTorchsResults*:*Region*:*CopyWeights*:*Pipe*")
qemu_test(pages_of_16_kb -cpu cortex-a76 -p 16384 ${api})
qemu_test(pages_of_64_kb -p 65536 ${api})
