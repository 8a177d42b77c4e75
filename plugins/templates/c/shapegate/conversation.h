/* A header and a link name of its own leave the plain name free for rules that do not include it. */
#ifndef SHAPEGATE_CONVERSATION_H
#define SHAPEGATE_CONVERSATION_H

#include "json.h"

/* An object with turns, calls, other_calls and has_hidden_turns. wit/rule.wit describes them. */
const json *conversation(void) __asm__("shapegate_conversation");

#endif
