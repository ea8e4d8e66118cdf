# x86-64 functions with the rarer kinds of CFI. Tests place samples in them by hand.
        .text
        .macro function name
        .globl \name
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

        function _start
        .cfi_undefined rip
        call plain
        .globl after_call
after_call:
        hlt
        end _start

        function plain
        nop
        ret
        end plain

# As vfork does.
        function return_in_register
        .cfi_def_cfa_offset 0
        .cfi_register rip, rdi
        nop
        ret
        end return_in_register

# As the dynamic linker's resolver does.
        function frame_in_rbx
        .cfi_def_cfa rbx, 16
        call plain
        .globl after_rbx_call
after_rbx_call:
        ret
        end frame_in_rbx

        function saves_rbx
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        nop
        .cfi_def_cfa_offset 8
        .globl has_popped_rbx
has_popped_rbx:
        ret
        end saves_rbx

# As GCC leaves it at the end of a realigned frame: rbx is said to be saved where rbx points.
        function has_stale_rule
        .cfi_escape 0x10, 3, 2, 0x73, 0
        ret
        end has_stale_rule

# rbx = 8 + the word at the stack pointer, by DW_CFA_val_expression.
        function computes_rbx
        .cfi_def_cfa_offset 16
        .cfi_escape 0x16, 3, 5, 0x77, 0, 0x06, 0x23, 8
        nop
        ret
        end computes_rbx

# The CFA is rsp + 8 + 8 * 3, counted in a loop by DW_OP_bra.
        function counts_in_cfi
        .cfi_escape 0x0f, 14, 0x77, 8, 0x33, 0x16, 0x23, 8, 0x16, 0x31, 0x1c, 0x12, 0x28, 0xf6, 0xff, 0x13
        nop
        ret
        end counts_in_cfi

# A signal frame of its own making: the interrupted stack pointer, then the pc.
        function own_signal_frame
        .cfi_signal_frame
        .cfi_escape 0x0f, 3, 0x77, 0, 0x06
        .cfi_escape 0x10, 16, 2, 0x77, 8
        nop
        ret
        end own_signal_frame

# As OpenSSL's SHA code: the CFA is 8 + the word below the stack pointer.
        function frame_in_red_zone
        .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
        nop
        ret
        end frame_in_red_zone

        function loops_in_cfi
        .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff
        nop
        ret
        end loops_in_cfi

# DW_CFA_undefined for register 100,000,000.
        function names_wild_register
        .cfi_escape 0x07, 0x80, 0xc2, 0xd7, 0x2f
        nop
        ret
        end names_wild_register

        function divides_by_zero
        .cfi_escape 0x0f, 4, 0x77, 8, 0x30, 0x1b
        nop
        ret
        end divides_by_zero

        function shrinks_stack
        .cfi_def_cfa_offset 0
        .cfi_offset rip, 0
        nop
        ret
        end shrinks_stack

# As glibc's clone: the CFI stops before the function does.
        function calls_clone
        call like_clone
        .globl after_clone_call
after_clone_call:
        ret
        end calls_clone

        function like_clone
        nop
        .cfi_endproc
        .globl in_clone
in_clone:
        ret
        .size like_clone, . - like_clone

        function calls_indirectly
        call *%rax
        .globl after_indirect_call
after_indirect_call:
        call bare
        .globl after_bare_call
after_bare_call:
        ret
        end calls_indirectly

        .globl bare
        .type bare, @function
bare:   nop
        ret
        .size bare, . - bare
