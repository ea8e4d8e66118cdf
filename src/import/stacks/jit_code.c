#include "import/stacks/jit_code.h"

#include "machine/mappings.h"
#include "machine/tasks.h"
#include "symbolize/perf_map_probe.h"

enum {
    // Each look-up walks the ancestors. A chain of forks without an exec is seldom five long.
    MAX_ANCESTORS = 64
};

// The code that one jitdump had for an ancestor when that forked.
struct inherited_code {
    struct jit_timeline *timeline;
    uint32_t dso_id;
    struct code_layout layout;
    const struct inherited_code *next; // from an earlier fork
    size_t depth;
};

struct jit_process {
    uint32_t dump_version;                // of its dumps, when its generation was last renewed
    struct process *parent;               // NULL unless the recording saw it fork
    struct address_space parent_mappings; // at that time
    const struct inherited_code *inherited;
    struct perf_map_probe own_map;
};

void jit_code_map_init(struct jit_code_map *map, struct machine *machine,
                       struct locations *locations, const struct search_options *search)
{
    *map = (struct jit_code_map){.machine = machine, .locations = locations, .search = search};
}

static struct jit_process *state_of(struct jit_code_map *map, const struct process *process)
{
    while (map->processes.count <= process->id)
        vector_push(&map->processes, NULL);
    struct jit_process **state = &map->processes.items[process->id];
    if (!*state)
        *state = xcalloc(1, sizeof **state);
    return *state;
}

// NULL if the process has no usable jitdump of its own.
static struct jit_timeline *timeline_of(struct jit_code_map *map, const struct process *process)
{
    if (!process->jitdump)
        return NULL;
    uint32_t number = hash_map_number(&map->timeline_by_dso, process->jitdump->id, 0);
    if (number > map->timelines.count) {
        vector_push(&map->timelines, jit_timeline_open(map->search, map->locations->origin,
                                                       &process->jitdump->identity, &map->clock));
        // Opens its symbols, so that a problem with the file is reported even if no sample lies in
        // it.
        locations_dso_symbols(map->locations, process->jitdump->id);
    }
    return map->timelines.items[number - 1];
}

void jit_code_map_advance(struct jit_code_map *map, struct process *process, uint64_t time_ns)
{
    struct jit_process *state = state_of(map, process);
    struct jit_timeline *timeline = timeline_of(map, process);
    uint32_t version = timeline ? jit_timeline_advance(timeline, time_ns) : 0;
    for (const struct inherited_code *code = state->inherited; code; code = code->next)
        version += jit_timeline_advance(code->timeline, time_ns);
    if (version != state->dump_version)
        process->generation = machine_new_generation(map->machine);
    state->dump_version = version;
}

static void inherit(struct jit_code_map *map, struct jit_process *child,
                    struct jit_timeline *timeline, uint32_t dso_id, int32_t writer)
{
    const struct code_layout *layout = jit_timeline_layout(timeline, writer);
    size_t depth = child->inherited ? child->inherited->depth + 1 : 0;
    if (depth == MAX_ANCESTORS || (writer != JIT_WRITER_OWNER && !layout->code.root))
        return;
    struct inherited_code *code = xmalloc(sizeof *code);
    *code = (struct inherited_code){timeline, dso_id, code_layout_copy(layout), child->inherited,
                                    depth};
    vector_push(&map->inherited, code);
    child->inherited = code;
}

void jit_code_map_fork(struct jit_code_map *map, const struct record *fork)
{
    if (fork->task.is_synthesized || fork->pid != fork->tid || fork->pid == fork->task.parent_pid ||
        cpu_mode_is_guest(fork->mode))
        return;
    struct process *child = machine_process_of(map->machine, fork);
    struct process *parent =
        child->parent ? map->machine->processes.items[child->parent->id - 1] : NULL;
    if (!parent || !(parent->has_anonymous_code || parent->uses_jitdump))
        return;
    child->has_anonymous_code = true;
    child->uses_jitdump = parent->uses_jitdump;
    jit_code_map_advance(map, parent, fork->time);
    const struct inherited_code *earlier = state_of(map, parent)->inherited;
    struct jit_process *state = state_of(map, child);
    state->parent = parent;
    state->parent_mappings = address_space_copy(&child->mappings);
    state->inherited = earlier;
    if (earlier)
        inherit(map, state, earlier->timeline, earlier->dso_id, parent->pid);
    struct jit_timeline *timeline = timeline_of(map, parent);
    if (timeline)
        inherit(map, state, timeline, parent->jitdump->id, JIT_WRITER_OWNER);
}

// Leaves the dso 0 if no dump has code there.
static struct location place_in_dumps(struct jit_code_map *map, const struct process *process,
                                      const struct mapping *mapping, uint64_t address)
{
    bool is_shared = mapping && mapping->is_shared;
    const struct jit_timeline *own = timeline_of(map, process);
    uint64_t offset;
    if (own &&
        code_layout_find(jit_timeline_layout(own, is_shared ? JIT_WRITER_ANY : JIT_WRITER_OWNER),
                         address, &offset))
        return (struct location){offset, process->jitdump->id, MODE_USER};
    for (const struct inherited_code *code = state_of(map, process)->inherited; code;
         code = code->next) {
        const struct code_layout *since_fork =
            jit_timeline_layout(code->timeline, is_shared ? JIT_WRITER_ANY : process->pid);
        if (code_layout_find(since_fork, address, &offset) ||
            code_layout_find(&code->layout, address, &offset))
            return (struct location){offset, code->dso_id, MODE_USER};
    }
    return (struct location){.offset = address, .mode = MODE_USER};
}

static const struct perf_map_probe *own_map_of(struct jit_code_map *map,
                                               const struct process *process, uint64_t address)
{
    struct perf_map_probe *probe = &state_of(map, process)->own_map;
    if (!range_map_find(&probe->listed, address))
        perf_map_probe_read(
            probe, map->search, map->locations->origin,
            (struct dso_identity){.pid = process->pid, .process_start_ns = process->start_ns});
    return probe;
}

// The process whose perf map should list the address: the child's own map counts first.
static struct process *perf_map_writer(struct jit_code_map *map, struct process *process,
                                       const struct mapping *mapping, uint64_t address)
{
    for (int count = 0; count < MAX_ANCESTORS; count++) {
        const struct jit_process *state = state_of(map, process);
        const struct mapping *before = address_space_find(&state->parent_mappings, address);
        if (!before || !before->is_anonymous || !before->is_executable)
            break;
        // If the child has a perf map, the code is its own only if that lists the address. If it
        // has none, the code is its own only if it has mapped the page again since the fork.
        const struct perf_map_probe *own = own_map_of(map, process, address);
        if (own->exists ? range_map_find(&own->listed, address) != NULL : before != mapping)
            break;
        process = state->parent;
        mapping = before;
    }
    return process;
}

struct location jit_code_map_place(struct jit_code_map *map, struct process *process,
                                   const struct mapping *mapping, uint64_t address)
{
    struct location location = {.offset = address, .mode = MODE_USER};
    if (process->uses_jitdump)
        location = place_in_dumps(map, process, mapping, address);
    if (location.dso_id || !mapping)
        return location;
    process = perf_map_writer(map, process, mapping, address);
    // A runtime that writes only a jitdump must not be said to lack a perf map.
    if (timeline_of(map, process) && !own_map_of(map, process, address)->exists)
        return (struct location){(address | JIT_OFFSET_IS_UNLISTED) & ~JIT_OFFSET_IS_ADDRESS,
                                 process->jitdump->id, MODE_USER};
    location.dso_id = machine_perf_map(map->machine, process)->id;
    return location;
}

void jit_code_map_place_precompiled(struct jit_code_map *map, struct process *process,
                                    const struct mapping *mapping, uint64_t address,
                                    struct location *location)
{
    if (mapping->dso->identity.kind != DSO_FILE)
        return;
    // V8 also lists its built-in code, for which the program's own symbols and CFI are better.
    struct binary *binary =
        dso_symbols_binary(locations_dso_symbols(map->locations, mapping->dso->id));
    uint64_t elf_address;
    if (binary && binary_address(binary, location->offset, &elf_address))
        return;
    struct location listed = place_in_dumps(map, process, NULL, address);
    struct jit_code code;
    // Code that was listed before the file was mapped there has been freed since.
    if (jit_code_map_code_at(map, &listed, &code) &&
        !(code.loaded_at_ns && code.loaded_at_ns < mapping->start_ns))
        *location = listed;
}

bool jit_code_map_code_at(const struct jit_code_map *map, const struct location *location,
                          struct jit_code *code)
{
    uint32_t number = hash_map_get(&map->timeline_by_dso, location->dso_id, 0);
    const struct jit_timeline *timeline = number ? map->timelines.items[number - 1] : NULL;
    return timeline && jit_timeline_code_at(timeline, location->offset, code);
}

bool jit_code_map_trampoline_at(struct jit_code_map *map, struct process *process, uint64_t address,
                                struct jit_code *code)
{
    const struct mapping *mapping = address_space_find(&process->mappings, address);
    const struct process *writer = perf_map_writer(map, process, mapping, address);
    const struct address_range *line =
        range_map_find(&own_map_of(map, writer, address)->listed, address);
    if (!line || !line->value)
        return false;
    *code = (struct jit_code){.file_offset = line->first,
                              .size = line->last - line->first + 1,
                              .is_python_trampoline = true};
    return true;
}

void jit_code_map_deinit(struct jit_code_map *map)
{
    vector_each (timeline, &map->timelines)
        jit_timeline_close(*timeline);
    vector_each (code, &map->inherited) {
        code_layout_deinit(&(*code)->layout);
        free(*code);
    }
    vector_each (state, &map->processes) {
        if (!*state)
            continue;
        address_space_deinit(&(*state)->parent_mappings);
        perf_map_probe_deinit(&(*state)->own_map);
        free(*state);
    }
    vector_deinit(&map->timelines);
    vector_deinit(&map->inherited);
    vector_deinit(&map->processes);
    hash_map_deinit(&map->timeline_by_dso);
}
