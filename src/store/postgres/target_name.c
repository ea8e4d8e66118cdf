// libpq quotes a bad URI in its errors, and takes parts of a badly escaped password for the host,
// port or database, which later errors name. So such URIs are refused here, without quoting them.
#include "store/postgres/postgres.h"

#include "store/target.h"

static bool has_misplaced_at_sign(const char *uri)
{
    const char *rest = strstr(uri, "://") + strlen("://");
    const char *last = strrchr(rest, '@');
    if (!last)
        return false;
    const char *option = strcasestr(rest, "password=");
    return rest + strcspn(rest, "@/") != last || (option && option < last);
}

static const char *option_value(const PQconninfoOption *options, const char *keyword)
{
    for (; options->keyword; options++)
        if (strcmp(options->keyword, keyword) == 0 && options->val)
            return options->val;
    return "";
}

// In "?user=me;password=x", libpq takes the password for a part of the user's name.
static bool has_stray_password(const PQconninfoOption *options)
{
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (option->val && !strstr(option->keyword, "password") &&
            strcasestr(option->val, "password="))
            return true;
    const char *port = option_value(options, "port");
    return port[strspn(port, "0123456789,")] != '\0';
}

// In "host=db;pwd=x" or "dbname=postgresql://me:x@db", a password is a part of the name.
static bool has_nested_target(const PQconninfoOption *options)
{
    static const char *const shown[] = {"user", "host", "dbname", "service"};
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        const char *value = option_value(options, shown[i]);
        if (strchr(value, '=') || strstr(value, "://"))
            return true;
    }
    return false;
}

static char *name_of(const PQconninfoOption *options)
{
    const char *user = option_value(options, "user"), *port = option_value(options, "port");
    const char *service = option_value(options, "service");
    return xasprintf("postgresql://%s%s%s%s%s/%s%s%s", user, *user ? "@" : "",
                     option_value(options, "host"), *port ? ":" : "", port,
                     option_value(options, "dbname"), *service ? "?service=" : "", service);
}

struct error *postgres_name_target(const char *target, char **name)
{
    enum target_kind kind = target_kind_of(target);
    if (kind == TARGET_FOREIGN)
        return target_refuse_foreign(target);
    TRY(libpq_load());
    bool is_uri = kind == TARGET_URI;
    PQconninfoOption *options =
        is_uri && has_misplaced_at_sign(target) ? NULL : libpq.conninfoParse(target, NULL);
    bool is_valid =
        options && !has_stray_password(options) && (is_uri || !has_nested_target(options));
    *name = is_valid ? name_of(options) : NULL;
    libpq.conninfoFree(options);
    if (is_valid)
        return NULL;
    if (!is_uri)
        return error_new("the PostgreSQL connection string is not valid (it is not shown, as it "
                         "may hold a password). "
                         "The form is 'host=HOST port=PORT dbname=DATABASE user=USER'. If it is a "
                         "file's name, put ./ before it");
    return error_new("the PostgreSQL URI is not valid (it is not shown, as it may hold a password)."
                     " The form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, with"
                     " %%40 for @, %%2F for /, %%26 for & and %%25 for %% within a part");
}
