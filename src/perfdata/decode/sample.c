#include "perfdata/decode/sample.h"

enum {
    RARE_FIELDS = KNOWN_SAMPLE_FIELDS &
                  ~(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                    PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN),
    TIME_FIELDS = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

static uint64_t bit_count(uint64_t bits)
{
    return (uint64_t)__builtin_popcountll(bits);
}

static const unaligned_u64 *swapped_words(word_vector *copy, const unaligned_u64 *words,
                                          size_t count)
{
    vector_reserve(copy, count);
    for (size_t i = 0; i < count; i++)
        copy->items[i] = __builtin_bswap64(words[i]);
    return copy->items;
}

// Returns the words in host byte order, using `copy` only to swap them. NULL if there are too few.
static inline const unaligned_u64 *read_words(struct cursor *body, uint64_t count,
                                              word_vector *copy)
{
    const unaligned_u64 *words = (const void *)cursor_take_array(body, count, sizeof *words);
    return UNLIKELY(words && body->swapped) ? swapped_words(copy, words, (size_t)count) : words;
}

static inline void read_callchain(struct sample_decoder *decoder, struct cursor *body,
                                  struct sample *sample)
{
    uint64_t length = cursor_u64(body);
    sample->callchain = read_words(body, length, &decoder->callchain);
    sample->callchain_length = sample->callchain ? (size_t)length : 0;
}

static struct cursor read_counts(struct sample_decoder *decoder, struct cursor body,
                                 uint64_t format)
{
    uint64_t words_each = 1 + bit_count(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    decoder->count_count = 1;
    if (format & PERF_FORMAT_GROUP) {
        decoder->count_count = cursor_u64(&body);
        cursor_take_array(&body, bit_count(format & TIME_FIELDS), sizeof(uint64_t));
    } else {
        words_each += bit_count(format & TIME_FIELDS);
    }
    decoder->counts = body;
    cursor_take_array(&body, decoder->count_count, words_each * sizeof(uint64_t));
    return body;
}

// A C bit field, which big-endian compilers count from the top.
static unsigned bit_field(uint64_t word, unsigned first, unsigned width, bool swapped)
{
    bool is_big_endian = swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    return (unsigned)(word >> (is_big_endian ? 64 - first - width : first)) & ((1U << width) - 1);
}

static void read_branches(struct sample_decoder *decoder, struct cursor *body,
                          const struct event *event, struct sample *sample)
{
    uint64_t count = cursor_u64(body);
    if (event->recorded.attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_u64(body);
    struct cursor entries = *body;
    if (!cursor_take_array(body, count, event->has_branch_counters ? 32 : 24))
        return;
    vector_reserve(&decoder->branches, (size_t)count);
    sample->branches = decoder->branches.items;
    sample->branch_count = (size_t)count;
    for (size_t i = 0; i < count; i++) {
        struct branch *branch = &decoder->branches.items[i];
        branch->from = cursor_u64(&entries);
        branch->to = cursor_u64(&entries);
        uint64_t flags = cursor_u64(&entries);
        branch->is_mispredicted = bit_field(flags, 0, 1, body->swapped);
        branch->is_predicted = bit_field(flags, 1, 1, body->swapped);
        branch->is_abort = bit_field(flags, 3, 1, body->swapped);
        branch->cycles = (uint16_t)bit_field(flags, 4, 16, body->swapped);
        branch->type = (uint8_t)bit_field(flags, 20, 4, body->swapped);
        branch->new_type = (uint8_t)bit_field(flags, 26, 4, body->swapped);
        branch->is_not_taken = bit_field(flags, 33, 1, body->swapped) ||
                               bit_field(flags, 24, 2, body->swapped) == PERF_BR_SPEC_WRONG_PATH;
    }
}

// Intel BTS and `perf inject --itrace=b` give a branch's target in place of a data address.
static void make_one_branch(struct sample_decoder *decoder, const struct event *event,
                            struct sample *sample)
{
    if (!sample->branch_count) {
        vector_reserve(&decoder->branches, 1);
        *decoder->branches.items =
            (struct branch){.from = sample->ip,
                            .to = sample->data_address,
                            .is_mispredicted = strcmp(event->recorded.name, "branch-miss") == 0};
        sample->branches = decoder->branches.items;
        sample->branch_count = 1;
    }
    sample->data_address = 0;
}

// An ABI that is not known may have more registers than the mask says.
static uint64_t read_register_abi(struct cursor *body)
{
    uint64_t abi = cursor_u64(body);
    body->overran |= abi > PERF_SAMPLE_REGS_ABI_64;
    return abi;
}

static void read_user_stack(struct cursor *body, struct sample *sample)
{
    uint64_t capacity = cursor_u64(body);
    if (!capacity)
        return;
    const uint8_t *bytes = cursor_take(body, capacity);
    uint64_t size = cursor_u64(body);
    body->overran |= size > capacity;
    sample->user_stack = (struct span){bytes, (size_t)size};
    sample->user_stack_capacity = (size_t)capacity;
}

static uint64_t optional_word(struct cursor *body, uint64_t is_there)
{
    return is_there ? cursor_u64(body) : 0;
}

// The fields after the callchain.
static bool read_rare_fields(struct sample_decoder *decoder, struct cursor body,
                             const struct event *event, struct sample *sample)
{
    const struct perf_event_attr *attr = &event->recorded.attr;
    uint64_t fields = attr->sample_type;
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw.size = cursor_u32(&body);
        sample->raw.bytes = cursor_take(&body, sample->raw.size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        read_branches(decoder, &body, event, sample);
    if (fields & PERF_SAMPLE_REGS_USER)
        sample->register_abi = read_register_abi(&body);
    if (sample->register_abi)
        sample->user_registers =
            read_words(&body, bit_count(attr->sample_regs_user), &decoder->registers);
    if (fields & PERF_SAMPLE_STACK_USER)
        read_user_stack(&body, sample);
    sample->weight = optional_word(&body, fields & PERF_SAMPLE_WEIGHT_TYPE);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT) {
        sample->instruction_latency = (uint16_t)(sample->weight >> 32);
        sample->retire_latency = (uint16_t)(sample->weight >> 48);
        sample->weight = (uint32_t)sample->weight;
    }
    sample->data_source = optional_word(&body, fields & PERF_SAMPLE_DATA_SRC);
    optional_word(&body, fields & PERF_SAMPLE_TRANSACTION);
    if (fields & PERF_SAMPLE_REGS_INTR && read_register_abi(&body))
        cursor_take_array(&body, bit_count(attr->sample_regs_intr), sizeof(uint64_t));
    sample->physical_address = optional_word(&body, fields & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = optional_word(&body, fields & PERF_SAMPLE_CGROUP);
    sample->data_page_size = optional_word(&body, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = optional_word(&body, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
    decoder->aux_bytes += cursor_part(&body, optional_word(&body, fields & PERF_SAMPLE_AUX)).left;
    if (UNLIKELY(event->is_one_branch))
        make_one_branch(decoder, event, sample);
    return !body.overran;
}

// perf's BPF program writes an off-CPU sample from whichever task is running. Its raw data
// describes the task that waited.
static bool read_off_cpu_payload(struct sample_decoder *decoder, bool swapped,
                                 struct record *record)
{
    struct sample *sample = &record->sample;
    struct cursor payload = cursor_over(sample->raw, swapped);
    record->pid = (int32_t)cursor_u32(&payload);
    record->tid = (int32_t)cursor_u32(&payload);
    sample->period = cursor_u64(&payload);
    read_callchain(decoder, &payload, sample);
    sample->cgroup = cursor_u64(&payload);
    sample->raw = (struct span){0};
    sample->fields &= ~(uint64_t)(PERF_SAMPLE_RAW | PERF_SAMPLE_IP);
    sample->fields |= PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN;
    sample->ip = 0;
    record->mode = MODE_USER;
    for (size_t i = 0; i < sample->callchain_length && !sample->ip; i++)
        if (sample->callchain[i] < PERF_CONTEXT_MAX) {
            sample->ip = sample->callchain[i];
            sample->fields |= PERF_SAMPLE_IP;
        }
    return !payload.overran;
}

bool sample_decode(struct sample_decoder *decoder, const struct event *event,
                   const struct raw_record *raw, struct record *record)
{
    static const struct sample blank; // copying is faster than the `rep stos` of zeroing
    const struct perf_event_attr *attr = &event->recorded.attr;
    uint64_t fields = attr->sample_type;
    struct cursor body = raw_record_body(raw);
    struct sample *sample = &record->sample;
    memcpy(sample, &blank, sizeof blank);
    record->type = RECORD_SAMPLE;
    record->mode = raw_record_mode(raw);
    record->event = &event->recorded;
    sample->fields = fields | PERF_SAMPLE_PERIOD;

    decoder->id = optional_word(&body, fields & PERF_SAMPLE_IDENTIFIER);
    sample->ip = optional_word(&body, fields & PERF_SAMPLE_IP);
    record->pid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(&body) : UNKNOWN_ID;
    record->tid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(&body) : UNKNOWN_ID;
    record->time = optional_word(&body, fields & PERF_SAMPLE_TIME);
    sample->data_address = optional_word(&body, fields & PERF_SAMPLE_ADDR);
    if (fields & PERF_SAMPLE_ID)
        decoder->id = cursor_u64(&body);
    optional_word(&body, fields & PERF_SAMPLE_STREAM_ID);
    record->cpu = fields & PERF_SAMPLE_CPU ? (int32_t)cursor_u32(&body) : UNKNOWN_ID;
    if (fields & PERF_SAMPLE_CPU)
        cursor_u32(&body);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : event->implied_period;
    if (fields & PERF_SAMPLE_READ)
        body = read_counts(decoder, body, attr->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        read_callchain(decoder, &body, sample);

    if (UNLIKELY(record->time > INT64_MAX)) {
        if (record->time < FIRST_FAKE_TIME)
            return false;
        record->time = 0;
        record->cpu = UNKNOWN_ID;
        sample->fields &= ~(uint64_t)(PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
    }
    if (!(fields & RARE_FIELDS))
        return !body.overran;
    if (!read_rare_fields(decoder, body, event, sample))
        return false;
    return !event->recorded.is_off_cpu || !(fields & PERF_SAMPLE_RAW) ||
           read_off_cpu_payload(decoder, raw->swapped, record);
}

void sample_decoder_deinit(struct sample_decoder *decoder)
{
    vector_deinit(&decoder->callchain);
    vector_deinit(&decoder->registers);
    vector_deinit(&decoder->branches);
}
