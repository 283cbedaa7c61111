/* The same sizes, in the memory of qemu's virt board, which starts to run at its first byte. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 1024K
  RAM (rw) : ORIGIN = 0x80100000, LENGTH = 256K
}
