/* A rule written for contract 1.0.0 may use the names that later helpers took. It must still build. */
#include "shapegate/shapegate.h"

const char description[] = "{}";
static int conversation;

int lookup(int key) { return key + conversation; }

void evaluate(const json *answer, const json *settings) {
    if (lookup(answer == settings)) fail("they are the same");
}
