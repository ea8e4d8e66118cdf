# What a trace sees of Linux: entries, a retpoline and a context switch. It is never run:
# tests/support/toy_kernel.py walks through it.
    .macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .endm

    .text
    function _text
    nop

    function entry_SYSCALL_64
    swapgs
    call do_syscall_64
    swapgs
    sysretq

    function do_syscall_64
    nop
    call __x86_indirect_thunk_rax
    ret

    function __x86_indirect_thunk_rax
    call 1f
    int3
1:  mov %rax, (%rsp)
    ret

    function sys_toy
    .byte 0x0f, 0x1f, 0x44, 0, 0 # a static key, which can become a jump to toy_tracepoint
    nop
    ret

    function toy_tracepoint
    nop
    nop
    ret

    function asm_timer_interrupt
    call tick
    iretq

    function tick
    nop
    ret

    function asm_reschedule_interrupt
    call schedule
    iretq

    function schedule
    call __perf_event_task_sched_out
    call __switch_to_asm
    call __perf_event_task_sched_in
    ret

    function __perf_event_task_sched_out
    nop
    ret

    function __perf_event_task_sched_in
    nop
    ret

    function __switch_to_asm
    nop
    jmp __switch_to

    function __switch_to
    nop
    ret

    function ret_from_fork
    call __perf_event_task_sched_in
    iretq

    function _etext
    nop
