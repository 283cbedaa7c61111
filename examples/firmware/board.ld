/* The memory of a mid-range Cortex-M4, at the addresses where the mps2-an386 board has some. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1024K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

ENTRY(reset)

SECTIONS {
  .text : {
    LONG(stack_end)
    KEEP(*(.handlers))
    *(.text*)
    *(.rodata*)
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  /* First in RAM, so that it cannot grow into the data. */
  .stack (NOLOAD) : {
    stack_start = .;
    . += 16K;
    stack_end = .;
  } > RAM
  .data : ALIGN(4) {
    data_start = .;
    *(.data*)
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : {
    bss_start = .;
    *(.bss* COMMON)
    bss_end = .;
  } > RAM
}
