#include "symbolize/kernel/running_kernel.h"

#include "base/buffer.h"
#include "base/mapped_file.h"

#include <elf.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t kallsyms_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer kallsyms_text;
static size_t kallsyms_user_count;

// The kernel's files have no size, and cannot be mapped.
static struct error *read_to_end(const char *path, struct buffer *content)
{
    enum {
        STEP = 1 << 16
    };
    int descriptor = -1;
    struct stat status;
    TRY(open_regular_file(path, &descriptor, &status));
    ssize_t size;
    while ((size = read(descriptor, buffer_room(content, STEP), STEP)) > 0)
        content->size += (size_t)size;
    struct error *error = size < 0 ? error_from_errno("%s", path) : NULL;
    close(descriptor);
    if (error)
        buffer_deinit(content);
    return error;
}

static struct span span_of(const struct buffer *buffer)
{
    return (struct span){(const uint8_t *)buffer->bytes, buffer->size};
}

static struct build_id build_id_in_notes(struct span content)
{
    for (struct cursor notes = cursor_over(content, false); notes.left;) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, (name_size + 3) / 4 * 4);
        const uint8_t *bytes = cursor_take(&notes, (size + 3) / 4 * 4);
        if (!notes.overran && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return build_id_from_bytes(bytes, size);
    }
    return (struct build_id){0};
}

struct build_id running_kernel_build_id(const char *module)
{
    char *path = module ? xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module)
                        : xstrdup("/sys/kernel/notes");
    SCOPED(buffer_deinit) struct buffer notes = {0};
    error_free(read_to_end(path, &notes));
    free(path);
    return build_id_in_notes(span_of(&notes));
}

struct error *running_kallsyms_acquire(struct span *text)
{
    pthread_mutex_lock(&kallsyms_lock);
    struct error *error =
        kallsyms_user_count ? NULL : read_to_end("/proc/kallsyms", &kallsyms_text);
    kallsyms_user_count += !error;
    *text = span_of(&kallsyms_text);
    pthread_mutex_unlock(&kallsyms_lock);
    return error;
}

void running_kallsyms_release(void)
{
    pthread_mutex_lock(&kallsyms_lock);
    if (--kallsyms_user_count == 0)
        buffer_deinit(&kallsyms_text);
    pthread_mutex_unlock(&kallsyms_lock);
}
