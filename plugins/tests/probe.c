/* Uses every part of the C helper. The cases are in probe.json. */
#include <string.h>

#include "shapegate/conversation.h"
#include "shapegate/lookup.h"
#include "shapegate/shapegate.h"

const char description[] = JSON({"stages": ["load", "repair", "check"]});
static int calls;

static const char *written(const json *value) {
    const char *text = "";
    if (!value) return "null";
    if (value->kind == JSON_STRING) {
        for (size_t at = 0; at < value->length; at++) {
            unsigned char byte = (unsigned char)value->text[at];
            text = byte < ' ' || byte == '"' || byte == '\\' ? format("%s\\u%04x", text, byte) : format("%s%c", text, byte);
        }
        return format("\"%s\"", text);
    }
    for (const json *item = value->first; item; item = item->next) {
        const char *key = item->key ? format("%s:", written(item->key)) : "";
        text = format("%s%s%s%s", text, key, written(item), item->next ? "," : "");
    }
    if (value->kind == JSON_ARRAY) return format("[%s]", text);
    return value->kind == JSON_OBJECT ? format("{%s}", text) : value->text;
}

void evaluate(const json *answer, const json *settings) {
    const char *order = json_string(json_get(answer, "do"), "");
    calls++;
    if (!answer) {
        if (json_get(settings, "bad")) fail("bad settings");
    } else if (!strcmp(order, "echo")) {
        edit("/a", "echo", written(json_get(answer, "with")));
        edit("/b", "gone", NULL);
        violation("/c", "seen", "wrong");
    } else if (!strcmp(order, "ask")) {
        edit("", "asked",
             format("[%s,%s,%s,%s]", written(json_get(violations()->first, "code")),
                    written(json_get(schemas_at("/n")->first, "type")), written(source_text()),
                    written(json_get(context(), "model"))));
    } else if (!strcmp(order, "recall")) {
        const json *all = conversation(), *call = json_get(all, "calls")->first;
        edit("", "recalled",
             format("[%s,%s,%s,%s,%s]", written(json_get(json_get(all, "turns")->first, "role")),
                    written(json_get(call, "arguments")), written(json_get(json_get(call, "result"), "json")),
                    written(json_get(json_get(all, "other_calls")->first, "tool")),
                    written(json_get(all, "has_hidden_turns"))));
    } else if (!strcmp(order, "look")) {
        const char *table = json_string(json_get(answer, "with"), "");
        edit("", "found", format("[%s,%s]", written(lookup(table, "物")), written(lookup(table, "absent"))));
    } else if (!strcmp(order, "count")) {
        edit("", "calls", format("%d", calls));
    } else if (!strcmp(order, "fail")) {
        fail("no rate");
    } else if (!strcmp(order, "loop")) {
        for (;;) {}
    } else {
        log_line("hello");
    }
}
