/* A header and a link name of its own leave the plain name free for rules that do not include it. */
#ifndef SHAPEGATE_LOOKUP_H
#define SHAPEGATE_LOOKUP_H

#include "json.h"

/* The value at key in one of the rule's tables, or NULL if the table has no such key. */
const json *lookup(const char *table, const char *key) __asm__("shapegate_lookup");

#endif
