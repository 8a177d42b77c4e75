/* What a shapegate rule can report, and what it can ask of the host. conversation.h and lookup.h have more.
 * Each call runs on a fresh instance, so nothing needs to be freed. */
#ifndef SHAPEGATE_H
#define SHAPEGATE_H

#include "json.h"

/* The rule defines these two. If the description's stages list "load", evaluate is also called once
 * with a NULL answer, and may refuse the settings with fail(). */
extern const char description[];
void evaluate(const json *answer, const json *settings);

/* Says that the value at path is wrong. The model reads message when it is asked again. */
void violation(const char *path, const char *code, const char *message);

/* Puts value, which is JSON text, at path. NULL removes what is there. */
void edit(const char *path, const char *code, const char *value);

/* The plugin's own failure; return after it. */
void fail(const char *message);

/* A new string, as printf would write it. */
__attribute__((format(printf, 1, 2))) const char *format(const char *pattern, ...);

/* How the answer fails its schema: an array of objects with path, code and message. */
const json *violations(void);

/* An array of the subschemas that may govern the value at path. */
const json *schemas_at(const char *path);

/* The user messages and tool results that the model was given, as a JSON_STRING. */
const json *source_text(void);

/* An object with stage, contract, model, tool and attempt. */
const json *context(void);

/* Writes a line to the plugin's output. */
void log_line(const char *message);

#endif
