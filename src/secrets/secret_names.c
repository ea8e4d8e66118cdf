#include "secrets/secret_names.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

bool word_is_in(const char *list, const char *word, size_t length)
{
    char spaced[40];
    return length && length < sizeof spaced - 2 &&
           snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word) && strcasestr(list, spaced);
}

// The length of the first part of a name such as DB_PASSWORD, db.password or dbPassword.
static size_t part_length(const char *name, size_t length)
{
    size_t end = 0;
    while (end < length && isalpha((unsigned char)name[end]) &&
           !(end && isupper((unsigned char)name[end]) && islower((unsigned char)name[end - 1])))
        end++;
    return end;
}

static bool ends_with_secret(const char *part, size_t length)
{
    static const char *const endings[] = {
        "password",  "passwd",    "passphrase", "secret",     "token",       "apikey",
        "accesskey", "secretkey", "privatekey", "credential", "credentials", "authorization"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) &&
            strncasecmp(part + length - strlen(endings[i]), endings[i], strlen(endings[i])) == 0)
            return true;
    return false;
}

bool is_secret_name(const char *name, size_t length, bool is_in_query)
{
    // A name that starts or ends like this, such as password_file, is about a secret but holds
    // none.
    static const char harmless_starts[] = " no skip ask max min num use ";
    static const char harmless_ends[] =
        " file path dir stdin fd env name id count length len limit size type url uri endpoint ttl "
        "timeout rate method mode policy service server ";
    // These are too common in other senses to count anywhere but at the end.
    static const char secret_ends[] = " pass pwd pw auth cookie jwt psk pat sshpass requirepass "
                                      "masterauth storepass keypass passin passout sessionid ";
    static const char kinds_of_key[] = " api access account app auth client encryption license "
                                       "master private session shared signing subscription ";
    const char *last = "", *previous = "";
    size_t last_length = 0, previous_length = 0;
    bool has_secret = false, has_lower_case = false;
    for (size_t at = 0, size; at < length; at += MAX_OF(size, 1)) {
        if (!(size = part_length(name + at, length - at)))
            continue;
        if (!last_length && word_is_in(harmless_starts, name + at, size))
            return false;
        previous = last;
        previous_length = last_length;
        last = name + at;
        last_length = size;
        has_secret |= ends_with_secret(last, size);
        has_lower_case |= !!islower((unsigned char)last[size - 1]);
    }
    if (has_secret)
        return !word_is_in(harmless_ends, last, last_length) ||
               (word_is_in(" id ", last, last_length) &&
                word_is_in(" secret ", previous, previous_length));
    if (word_is_in(" key ", last, last_length))
        return is_in_query || word_is_in(kinds_of_key, previous, previous_length) ||
               (previous_length && !has_lower_case);
    return word_is_in(secret_ends, last, last_length) ||
           (is_in_query && word_is_in(" sig signature ", last, last_length));
}

bool is_secret_word(const char *word, size_t length)
{
    static const char *const prefixes[] = {"ghp_",        "gho_",     "ghs_",  "ghu_",
                                           "github_pat_", "glpat-",   "xoxb-", "xoxp-",
                                           "sk_live_",    "sk-proj-", "hvs.",  "eyJ"};
    for (size_t i = 0; length >= 24 && i < COUNT_OF(prefixes); i++)
        if (strncmp(word, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

const struct secret_option *secret_option_of(const char *program, size_t length)
{
    static const struct secret_option options[] = {
        {" mysql mysqladmin mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlslap mariadb "
         "mariadb-admin mariadb-dump mariadb-slap 7z 7za ",
         "-p", true, 0},
        {" sshpass mongo mongosh mongodump mongorestore mongoimport cqlsh login ", "-p", false, 0},
        {" redis-cli redis-benchmark valkey-cli valkey-benchmark memtier_benchmark ", "-a", false,
         0},
        {" sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip ", "-P", false, 0},
        {" ldapsearch ldapadd ldapmodify ", "-w", false, 0},
        {" curl ", "-u", false, ':'},
        {" ab ", "-A", false, ':'},
        {" smbclient ", "-U", false, '%'},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (word_is_in(options[i].programs, program, length))
            return &options[i];
    return NULL;
}
