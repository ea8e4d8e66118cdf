#include "symbolize/jit/v8_inlining.h"

#include "base/text.h"
#include "symbolize/jit/jit_name.h"

enum {
    WIDEST_GAP = 16, // of lines without code, within one function
    LEAST_SUPPORT = 3,
    SURE_SUPPORT = 8,
    MOST_CLAIMS = 1024, // on one position, which bounds the work
    SEVERAL_SCRIPTS = -1,
};

struct v8_function {
    uint32_t script_id;
    uint32_t position_count;
    bool has_baseline; // which inlines nothing, so its positions are exactly the function's
    uint32_t support;  // how many of them the code at hand has
};

// Says that a function has code at a position.
struct v8_claim {
    uint32_t function_number;
    uint32_t previous; // another claim on that position, or 0
    uint32_t count;    // of this one and those before
};

// The optimized code that is being corrected.
struct subject {
    uint32_t function_number;
    // Maglev looks up inlined code's offsets in the outer script, which can give any position.
    bool is_from_maglev;
    uint32_t first_line, last_line; // of the lines that follow on from its start
    VECTOR(uint64_t) positions;     // distinct
};

static uint64_t position_of(const struct jit_line *line)
{
    return (uint64_t)line->line << 32 | line->column;
}

static uint64_t start_of(const struct jit_name *name)
{
    char *rest;
    uint64_t line = strtoull(name->position.next, &rest, 10);
    return line << 32 | (*rest == ':' ? (uint32_t)strtoull(rest + 1, NULL, 10) : 0);
}

static uint32_t number_function(struct v8_inlining *inlining, const struct jit_name *name)
{
    uint32_t script_id =
        intern_bytes(&inlining->scripts, name->file.next, text_range_length(name->file));
    uint32_t number = hash_map_number(&inlining->function_numbers, start_of(name), script_id);
    if (number > inlining->functions.count)
        vector_push(&inlining->functions, (struct v8_function){.script_id = script_id});
    return number;
}

static bool has_script(const struct jit_name *name)
{
    return name->file.next && text_range_length(name->position);
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void subject_init(struct subject *subject, struct v8_inlining *inlining,
                         const struct jit_name *name, const struct jit_lines *lines)
{
    *subject = (struct subject){.function_number = number_function(inlining, name),
                                .is_from_maglev = jit_name_is_from_maglev(name)};
    subject->first_line = subject->last_line = (uint32_t)(start_of(name) >> 32);
    vector_each (line, &lines->all)
        vector_push(&subject->positions, position_of(line));
    vector_sort(&subject->positions, compare_positions);
    size_t count = 0;
    vector_each (position, &subject->positions) {
        if (!count || *position != subject->positions.items[count - 1])
            subject->positions.items[count++] = *position;
        uint32_t line = (uint32_t)(*position >> 32);
        if (line > subject->last_line && line - subject->last_line <= WIDEST_GAP)
            subject->last_line = line;
    }
    subject->positions.count = count;
}

static void subject_deinit(struct subject *subject)
{
    vector_deinit(&subject->positions);
}

static bool seems_own(const struct subject *subject, uint64_t position)
{
    return !subject->is_from_maglev && position >> 32 >= subject->first_line &&
           position >> 32 <= subject->last_line;
}

static const struct v8_claim *claim_at(const struct v8_inlining *inlining, uint32_t number)
{
    return number ? &inlining->claims.items[number - 1] : NULL;
}

static const struct v8_claim *latest_claim(const struct v8_inlining *inlining, uint64_t position)
{
    return claim_at(inlining, hash_map_get(&inlining->claim_numbers, position, 0));
}

static void add_claim(struct v8_inlining *inlining, uint32_t function_number, uint64_t position)
{
    uint32_t previous = hash_map_get(&inlining->claim_numbers, position, 0);
    uint32_t count = previous ? claim_at(inlining, previous)->count : 0;
    if (count == MOST_CLAIMS || hash_map_get(&inlining->claim_numbers, position, function_number))
        return;
    vector_push(&inlining->claims, (struct v8_claim){function_number, previous, count + 1});
    uint32_t number = (uint32_t)inlining->claims.count;
    *hash_map_at(&inlining->claim_numbers, position, function_number) = number;
    *hash_map_at(&inlining->claim_numbers, position, 0) = number;
    inlining->functions.items[function_number - 1].position_count++;
}

void v8_inlining_add(struct v8_inlining *inlining, const char *symbol,
                     const struct jit_lines *lines)
{
    struct jit_name name = jit_name_parse(symbol);
    if (!has_script(&name) || !lines->all.count)
        return;
    SCOPED(subject_deinit) struct subject subject;
    subject_init(&subject, inlining, &name, lines);
    struct v8_function *function = &inlining->functions.items[subject.function_number - 1];
    bool is_baseline = jit_name_is_baseline(&name);
    function->has_baseline |= is_baseline;
    add_claim(inlining, subject.function_number, start_of(&name)); // where the stack is checked
    vector_each (position, &subject.positions)
        if (is_baseline || (!function->has_baseline && seems_own(&subject, *position)))
            add_claim(inlining, subject.function_number, *position);
}

static void count_support(struct v8_inlining *inlining, const struct subject *subject, bool resets)
{
    vector_each (position, &subject->positions)
        for (const struct v8_claim *claim = latest_claim(inlining, *position); claim;
             claim = claim_at(inlining, claim->previous)) {
            uint32_t *support = &inlining->functions.items[claim->function_number - 1].support;
            *support = resets ? 0 : *support + 1;
        }
}

static bool is_in_code(const struct v8_function *function, const struct v8_function *own,
                       const struct subject *subject)
{
    if (function == own)
        return own->has_baseline;
    // Optimized code that is no smaller may have these positions because it inlined the subject.
    if (subject->is_from_maglev ||
        (!function->has_baseline && function->position_count >= subject->positions.count))
        return false;
    // A few positions can be another script's by chance, but then they are a small part of its own.
    return function->script_id == own->script_id || function->support >= SURE_SUPPORT ||
           (function->support >= LEAST_SUPPORT &&
            4 * function->support >= function->position_count);
}

// The script of the functions in this code that claim the position; 0 if none does.
static int64_t claiming_script(const struct v8_inlining *inlining, const struct subject *subject,
                               uint64_t position, bool by_baseline)
{
    const struct v8_function *own = &inlining->functions.items[subject->function_number - 1];
    int64_t script_id = 0;
    for (const struct v8_claim *claim = latest_claim(inlining, position); claim;
         claim = claim_at(inlining, claim->previous)) {
        const struct v8_function *function = &inlining->functions.items[claim->function_number - 1];
        if (function->has_baseline != by_baseline || !is_in_code(function, own, subject))
            continue;
        if (claim->count == MOST_CLAIMS || (script_id && script_id != function->script_id))
            return SEVERAL_SCRIPTS;
        script_id = function->script_id;
    }
    return script_id;
}

// Where a release does name other files, it may do so one entry late.
static bool is_said_to_be_in(const char *file, const struct jit_lines *lines,
                             const struct jit_line *line)
{
    bool is_last = line + 1 == lines->all.items + lines->all.count;
    return text_equal(line->file, file) && (is_last || text_equal(line[1].file, file));
}

bool v8_inlining_correct(struct v8_inlining *inlining, const char *symbol, struct jit_lines *lines)
{
    struct jit_name name = jit_name_parse(symbol);
    if (!jit_name_is_optimized(&name) || !has_script(&name) || !lines->all.count)
        return true;
    SCOPED(subject_deinit) struct subject subject;
    subject_init(&subject, inlining, &name, lines);
    const struct v8_function *own = &inlining->functions.items[subject.function_number - 1];
    const char *own_file = lines->all.items[0].file;
    count_support(inlining, &subject, false);
    vector_each (line, &lines->all) {
        uint64_t position = position_of(line);
        int64_t script_id = claiming_script(inlining, &subject, position, true);
        if (!script_id)
            script_id = claiming_script(inlining, &subject, position, false);
        if (!own->has_baseline && seems_own(&subject, position) &&
            is_said_to_be_in(own_file, lines, line))
            script_id = !script_id || script_id == own->script_id ? (int64_t)own->script_id
                                                                  : SEVERAL_SCRIPTS;
        if (script_id <= 0)
            line->line = 0;
        else
            line->file = script_id == own->script_id
                             ? own_file
                             : interner_text(&inlining->scripts, (uint32_t)script_id);
    }
    count_support(inlining, &subject, true);
    return own->has_baseline;
}

void v8_inlining_deinit(struct v8_inlining *inlining)
{
    interner_deinit(&inlining->scripts);
    hash_map_deinit(&inlining->function_numbers);
    vector_deinit(&inlining->functions);
    hash_map_deinit(&inlining->claim_numbers);
    vector_deinit(&inlining->claims);
}
