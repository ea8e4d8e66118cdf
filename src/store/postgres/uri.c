// libpq quotes a bad URI in its errors, and takes parts of a badly escaped password for the host,
// port or database, which later errors name. So such URIs are refused here, without quoting them.
#include "store/postgres/postgres.h"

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

static char *name_of(const PQconninfoOption *options)
{
    const char *user = option_value(options, "user"), *port = option_value(options, "port");
    const char *service = option_value(options, "service");
    return xasprintf("postgresql://%s%s%s%s%s/%s%s%s", user, *user ? "@" : "",
                     option_value(options, "host"), *port ? ":" : "", port,
                     option_value(options, "dbname"), *service ? "?service=" : "", service);
}

struct error *postgres_name_uri(const char *uri, char **name)
{
    if (!store_is_uri(uri))
        return error_new("a database is a SQLite file, or a URI that starts with postgresql://");
    TRY(libpq_load());
    PQconninfoOption *options = has_misplaced_at_sign(uri) ? NULL : libpq.conninfoParse(uri, NULL);
    *name = options && !has_stray_password(options) ? name_of(options) : NULL;
    libpq.conninfoFree(options);
    if (*name)
        return NULL;
    return error_new("the PostgreSQL URI is not valid (it is not shown, as it may hold a password)."
                     " The form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, with"
                     " %%40 for @, %%2F for /, %%26 for & and %%25 for %% within a part");
}
