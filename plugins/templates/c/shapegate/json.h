/* Parsed JSON. Every function takes NULL for a value that is absent. */
#ifndef SHAPEGATE_JSON_H
#define SHAPEGATE_JSON_H

#include <stddef.h>

/* JSON text, without the quotes and backslashes. */
#define JSON(...) #__VA_ARGS__

typedef enum { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_kind;

typedef struct json {
    json_kind kind;
    /* A string's UTF-8, or a number's digits. It ends in a zero byte, but a string may hold more. */
    const char *text;
    size_t length;
    /* A member's name, as a JSON_STRING. */
    const struct json *key;
    /* for (const json *item = list->first; item; item = item->next) */
    const struct json *first, *next;
} json;

int json_is(const json *value, json_kind kind);
const json *json_get(const json *object, const char *key);
double json_number(const json *value, double otherwise);
const char *json_string(const json *value, const char *otherwise);

/* The text must be valid JSON, as all that comes from the host is. */
json *json_parse(const char *text, size_t length);

/* A value whose text is a copy of the given one. */
json *json_new(json_kind kind, const char *text, size_t length);

#endif
