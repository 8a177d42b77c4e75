/* An IBAN's check digits (ISO 13616) catch a digit that the model dropped, swapped or made up. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "shapegate/shapegate.h"

const char description[] = JSON({"description": "An IBAN has the right check digits, and is written without spaces"});

/* With its first four characters moved to the end and A to Z as 10 to 35, it leaves 1 modulo 97. */
static int checks_out(const char *iban) {
    size_t length = strlen(iban);
    int remainder = 0;
    for (size_t place = 0; place < length; place++) {
        char character = iban[(place + 4) % length];
        if (isdigit(character)) {
            remainder = (remainder * 10 + character - '0') % 97;
        } else if (isupper(character)) {
            remainder = (remainder * 100 + character - 'A' + 10) % 97;
        } else {
            return 0;
        }
    }
    return length >= 15 && length <= 34 && remainder == 1;
}

void evaluate(const json *answer, const json *settings) {
    (void)settings;
    const char *written = json_string(json_get(answer, "iban"), NULL);
    if (!written) return;

    char *iban = calloc(strlen(written) + 1, 1), *end = iban;
    if (!iban) abort();
    for (const char *in = written; *in; in++) {
        if (*in != ' ') *end++ = (char)toupper((unsigned char)*in);
    }

    if (!checks_out(iban)) {
        violation("/iban", "bad-checksum", "this IBAN fails its checksum; copy it again, or give null if there is none");
    } else if (strcmp(iban, written) != 0) {
        edit("/iban", "iban-spacing", format("\"%s\"", iban));
    }
    free(iban);
}
