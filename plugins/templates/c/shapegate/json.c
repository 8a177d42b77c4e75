#include "json.h"

#include <stdlib.h>
#include <string.h>

int json_is(const json *value, json_kind kind) { return value && value->kind == kind; }

const json *json_get(const json *object, const char *key) {
    const json *member = json_is(object, JSON_OBJECT) ? object->first : NULL;
    while (member && (member->key->length != strlen(key) || strcmp(member->key->text, key) != 0)) {
        member = member->next;
    }
    return member;
}

double json_number(const json *value, double otherwise) {
    return json_is(value, JSON_NUMBER) ? strtod(value->text, NULL) : otherwise;
}

const char *json_string(const json *value, const char *otherwise) {
    return json_is(value, JSON_STRING) ? value->text : otherwise;
}

json *json_new(json_kind kind, const char *text, size_t length) {
    json *value = calloc(1, sizeof *value + length + 1);
    if (!value) abort();
    *value = (json){.kind = kind, .text = memcpy(value + 1, text, length), .length = length};
    return value;
}

/* The host writes every character as itself, but for those that JSON forces it to escape. */
static json *parse_string(const char **at) {
    const char *start = *at + 1, *end = start;
    while (*end != '"') end += *end == '\\' ? 2 : 1;
    *at = end + 1;

    json *string = json_new(JSON_STRING, start, (size_t)(end - start));
    char *out = (char *)(string + 1);
    for (const char *in = start; in < end; in++) {
        if (*in != '\\') {
            *out++ = *in;
        } else if (*++in == 'u') {
            *out++ = (char)strtol((char[]){in[3], in[4], 0}, NULL, 16);
            in += 4;
        } else {
            static const char letters[] = "bfnrt\"\\/", meanings[] = "\b\f\n\r\t\"\\/";
            *out++ = meanings[strchr(letters, *in) - letters];
        }
    }
    *out = 0;
    string->length = (size_t)(out - string->text);
    return string;
}

static char peek(const char **at) {
    *at += strspn(*at, " \t\r\n,:");
    return **at;
}

static json *parse_value(const char **at) {
    char opening = peek(at);
    if (opening == '"') return parse_string(at);
    if (opening != '[' && opening != '{') {
        const char *start = *at;
        *at += strcspn(start, " \t\r\n,]}");
        json_kind kind = opening == 'n' ? JSON_NULL : opening == 'f' ? JSON_FALSE : opening == 't' ? JSON_TRUE : JSON_NUMBER;
        return json_new(kind, start, (size_t)(*at - start));
    }

    json *parent = json_new(opening == '[' ? JSON_ARRAY : JSON_OBJECT, "", 0);
    const json **link = &parent->first;
    for (++*at; peek(at) != (opening == '[' ? ']' : '}');) {
        const json *key = opening == '{' ? parse_string(at) : NULL;
        json *child = parse_value(at);
        child->key = key;
        *link = child;
        link = &child->next;
    }
    ++*at;
    return parent;
}

json *json_parse(const char *text, size_t length) {
    json *terminated = json_new(JSON_STRING, text, length);
    const char *at = terminated->text;
    json *value = parse_value(&at);
    free(terminated);
    return value;
}
