// Unwinds a stack through a binary, both taken from the input. In order, it holds: a byte for the
// architecture and the flags, the registers, the stack, and an ELF file that is mapped at address
// 0.
#include "search/binary_files.h"
#include "unwind/unwinder.h"

enum {
    REGISTER_COUNT = 33,
    STACK_SIZE = 512,
    JIT_SIZE = 4096, // code without a file, just above the binary
};

// Stands in for the search for files, which has its own fuzzer.
struct binary {
    struct span file;
    atomic_bool has_sound_eh_frame;
};

bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    *address = file_offset;
    return file_offset < binary->file.size;
}

struct span binary_runtime_image(const struct binary *binary)
{
    return binary->file;
}

struct found_file binary_runtime_file(const struct binary *binary)
{
    (void)binary;
    return (struct found_file){0};
}

struct span binary_debug_frame_image(struct binary *binary)
{
    return binary->file;
}

atomic_bool *binary_has_sound_eh_frame(struct binary *binary)
{
    return &binary->has_sound_eh_frame;
}

static uint32_t locate(void *context, uint64_t address)
{
    const struct binary *binary = context;
    return address < binary->file.size + JIT_SIZE ? (uint32_t)address + 1 : 0;
}

static bool inspect(void *context, uint64_t address, struct mapped_code *found)
{
    *found = (struct mapped_code){.kind = DSO_FILE, .binary = context, .file_offset = address};
    return locate(context, address);
}

// In a block of its own, so that the sanitizer sees each read past its ends.
static void *take_copy(struct cursor *input, size_t size)
{
    void *copy = xmalloc(size);
    cursor_read(input, copy, size);
    return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum cpu_arch arches[] = {ARCH_X86_64, ARCH_I386, ARCH_AARCH64, ARCH_RISCV64};
    struct cursor input = cursor_over((struct span){data, size}, false);
    unsigned flags = cursor_u8(&input);
    enum cpu_arch arch = arches[flags & 3];
    uint64_t *registers = take_copy(&input, REGISTER_COUNT * sizeof *registers);
    uint8_t *stack = take_copy(&input, STACK_SIZE);
    size_t file_size = input.left;
    uint8_t *file = take_copy(&input, file_size);

    struct binary binary = {.file = {file, file_size}};
    struct code_finder finder = {&binary, 1, locate, inspect};
    struct recorded_event event = {.attr.sample_regs_user = (1ULL << REGISTER_COUNT) - 1};
    struct record record = {
        .event = &event,
        .sample = {.register_abi =
                       arch == ARCH_I386 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                   .user_registers = registers,
                   .user_stack = {stack, STACK_SIZE},
                   .user_stack_capacity = STACK_SIZE},
    };

    // Start at many places, so that damage anywhere in the CFI is met.
    struct unwinder *unwinder = unwinder_new(arch, flags & 4);
    uint64_t *pc = &registers[arch == ARCH_AARCH64 ? 32 : arch == ARCH_RISCV64 ? 0 : 8];
    for (int start = 0; start < 64; start++, *pc += 1 + (flags >> 3)) {
        struct unwound_stack unwound;
        if (!unwinder_walk(unwinder, &record, &finder, SIZE_MAX, &unwound) ||
            unwound.count > STACK_SIZE)
            abort();
        for (size_t i = 0; i < unwound.count; i++)
            if (!locate(&binary, unwound.locations[i] - 1ULL))
                abort();
        uint64_t caller;
        unwinder_leaf_caller(unwinder, &record, &finder, *pc, 0, &caller);
    }
    unwinder_free(unwinder);
    free(registers);
    free(stack);
    free(file);
    return 0;
}
