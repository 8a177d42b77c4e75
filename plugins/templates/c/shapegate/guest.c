/* Exports the rule under the plugin contract, laid out by the component model's canonical ABI. */
#include "shapegate.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conversation.h"
#include "lookup.h"

#define IMPORT(name) __attribute__((import_module("shapegate:plugin/host@1.1.0"), import_name(name)))
#define EXPORT(name) __attribute__((export_name("shapegate:plugin/guest@1.1.0#" name)))

typedef struct { const char *bytes; size_t length; } string;
typedef struct { void *items; size_t count; } list;
typedef struct { uint8_t is_some; string text; } option;
typedef struct { uint8_t is_violation; string path, code; union { option value; string message; }; } finding;
typedef struct { uint8_t is_error; union { list findings; string error; }; } result;

IMPORT("violations") void host_violations(list *out);
IMPORT("schemas-at") void host_schemas_at(const char *path, size_t length, list *out);
IMPORT("source-text") void host_source_text(string *out);
IMPORT("conversation") void host_conversation(string *out);
IMPORT("lookup") void host_lookup(const char *table, size_t table_length, const char *key, size_t key_length, option *out);
IMPORT("context") void host_context(string *out);
IMPORT("log") void host_log(const char *message, size_t length);

static list findings;
static string error;

__attribute__((export_name("cabi_realloc"))) void *resize(void *old, size_t old_size, size_t align, size_t size) {
    (void)old_size, (void)align;
    void *resized = realloc(old, size ? size : 1);
    if (!resized) abort();
    return resized;
}

EXPORT("describe") const string *guest_describe(void) {
    static string text;
    text = (string){description, strlen(description)};
    return &text;
}

EXPORT("evaluate")
const result *guest_evaluate(const char *answer, size_t answer_length, const char *settings, size_t settings_length) {
    evaluate(answer_length ? json_parse(answer, answer_length) : NULL, json_parse(settings, settings_length));
    static result outcome;
    outcome = error.bytes ? (result){.is_error = 1, .error = error} : (result){.findings = findings};
    return &outcome;
}

static string copy(const char *text) {
    size_t length = strlen(text);
    return (string){memcpy(resize(NULL, 0, 1, length), text, length), length};
}

static void report(finding found) {
    size_t count = findings.count++;
    /* Room doubles whenever the count reaches a power of two. */
    if (!(count & (count - 1))) findings.items = resize(findings.items, 0, 1, (2 * count + 1) * sizeof found);
    ((finding *)findings.items)[count] = found;
}

void violation(const char *path, const char *code, const char *message) {
    report((finding){.is_violation = 1, .path = copy(path), .code = copy(code), .message = copy(message)});
}

void edit(const char *path, const char *code, const char *value) {
    report((finding){.path = copy(path), .code = copy(code), .value = {value != NULL, copy(value ? value : "")}});
}

void fail(const char *message) { error = copy(message); }

const char *format(const char *pattern, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    if (vasprintf(&text, pattern, arguments) < 0) abort();
    va_end(arguments);
    return text;
}

static void prepend(json *parent, json *child) {
    child->next = parent->first;
    parent->first = child;
}

const json *violations(void) {
    static const char *const keys[] = {"path", "code", "message"};
    list all;
    host_violations(&all);
    json *array = json_new(JSON_ARRAY, "", 0);
    while (all.count--) {
        json *object = json_new(JSON_OBJECT, "", 0);
        for (size_t field = 3; field--;) {
            string text = ((string *)all.items)[3 * all.count + field];
            json *member = json_new(JSON_STRING, text.bytes, text.length);
            member->key = json_new(JSON_STRING, keys[field], strlen(keys[field]));
            prepend(object, member);
        }
        prepend(array, object);
    }
    return array;
}

const json *schemas_at(const char *path) {
    list all;
    host_schemas_at(path, strlen(path), &all);
    json *array = json_new(JSON_ARRAY, "", 0);
    while (all.count--) {
        string schema = ((string *)all.items)[all.count];
        prepend(array, json_parse(schema.bytes, schema.length));
    }
    return array;
}

const json *source_text(void) {
    string text;
    host_source_text(&text);
    return json_new(JSON_STRING, text.bytes, text.length);
}

const json *conversation(void) {
    string text;
    host_conversation(&text);
    return json_parse(text.bytes, text.length);
}

const json *lookup(const char *table, const char *key) {
    option found;
    host_lookup(table, strlen(table), key, strlen(key), &found);
    return found.is_some ? json_parse(found.text.bytes, found.text.length) : NULL;
}

const json *context(void) {
    string text;
    host_context(&text);
    return json_parse(text.bytes, text.length);
}

void log_line(const char *message) { host_log(message, strlen(message)); }
