/* The memory of a mid-range Cortex-M4, at the addresses where qemu's MPS boards have some. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1024K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
