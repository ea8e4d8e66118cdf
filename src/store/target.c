// Tells the name of a SQLite file from the address of a server.
#include "store/target.h"

#include "base/text.h"
#include "store/store.h"

#include <string.h>

#define SPACE " \t\r\n"

// The length of KEY if `text` starts with "KEY=" or "KEY =", else 0.
static size_t key_length(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return text[length + strspn(text + length, SPACE)] == '=' ? length : 0;
}

// Whether a word of `text` starts with `key` and an equals sign.
static bool has_key(const char *text, const char *key)
{
    for (; *(text += strspn(text, SPACE)); text += strcspn(text, SPACE))
        if (key_length(text) == strlen(key) && strncasecmp(text, key, strlen(key)) == 0)
            return true;
    return false;
}

static bool names_server(const char *text)
{
    static const char *const keys[] = {"dbname", "host",    "hostaddr", "passfile",
                                       "port",   "service", "user"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (has_key(text, keys[i]))
            return true;
    return false;
}

// "commit=4f2a.db" is a file, while "database=perf" is a connection string with a wrong key.
static bool is_connection_string(const char *text)
{
    return key_length(text + strspn(text, SPACE)) &&
           (names_server(text) || !strpbrk(text, "./") || strchr(text, ';'));
}

static bool mentions_password(const char *text)
{
    const char *password = strcasestr(text, "password");
    return password && key_length(password) == strlen("password");
}

// A slash or the colon may be missing.
static bool resembles_postgres_uri(const char *text)
{
    const char *colon = strchr(text, ':');
    return strncasecmp(text, "postgres", strlen("postgres")) == 0 && colon &&
           (strchr(colon, '@') || colon[1] == '/');
}

enum target_kind target_kind_of(const char *text)
{
    if (text[0] == '/' || text_starts_with(text, "./") || text_starts_with(text, "../"))
        return TARGET_FILE;
    if (text_starts_with(text, "postgresql://") || text_starts_with(text, "postgres://"))
        return TARGET_URI;
    if (is_connection_string(text))
        return TARGET_CONNECTION_STRING;
    bool is_foreign = strstr(text, "://") || text_starts_with(text, "jdbc:") ||
                      text_starts_with(text, "sqlite:") || resembles_postgres_uri(text) ||
                      mentions_password(text);
    return is_foreign ? TARGET_FOREIGN : TARGET_FILE;
}

struct error *target_refuse_foreign(const char *text)
{
    const char *advice = "write postgresql://HOST/DATABASE, or the name of a file on this machine";
    if (text_starts_with(text, "sqlite") || text_starts_with(text, "jdbc:sqlite:") ||
        text_starts_with(text, "file:"))
        advice = "give only the file's path";
    else if (text_starts_with(text, "jdbc:postgresql:"))
        advice = "leave out jdbc:";
    else if (text_starts_with(text, "postgresql+") || text_starts_with(text, "postgres+"))
        advice = "leave out the + and the driver's name";
    return error_new("a database is a SQLite file, a postgresql:// URI or libpq's KEY=VALUE pairs, "
                     "and this is none of them (it is not shown, as it may hold a password): %s",
                     advice);
}

bool store_target_is_remote(const char *target)
{
    return target_kind_of(target) != TARGET_FILE;
}

bool store_is_misplaced_target(const char *text)
{
    enum target_kind kind = target_kind_of(text);
    return kind == TARGET_URI ||
           (kind == TARGET_CONNECTION_STRING && names_server(text) && has_key(text, "password"));
}
