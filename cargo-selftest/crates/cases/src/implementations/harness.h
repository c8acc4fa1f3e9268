/* Written by `cargo selftest compare`. Each result is one line, flushed in case the next call crashes. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SELFTEST_SAY(step, format, ...) \
    (printf("\nselftest-result %d " format "\n", step, __VA_ARGS__), fflush(stdout))

static inline void selftest_done(int step) { SELFTEST_SAY(step, "%s", "done"); }
static inline void selftest_signed(int step, long long value) { SELFTEST_SAY(step, "integer %lld", value); }
static inline void selftest_unsigned(int step, unsigned long long value) { SELFTEST_SAY(step, "integer %llu", value); }

static inline double selftest_float(unsigned long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void selftest_bits(int step, double value) {
    unsigned long long bits;
    memcpy(&bits, &value, sizeof bits);
    SELFTEST_SAY(step, "float %llu", bits);
}

static inline void selftest_text(int step, const char *text) {
    if (!text) {
        SELFTEST_SAY(step, "%s", "null");
        return;
    }
    /* A bad pointer must crash before any of the line is out. */
    size_t length = strlen(text);
    printf("\nselftest-result %d text", step);
    for (size_t at = 0; at < length; at++) printf(" %u", (unsigned char)text[at]);
    printf("\n");
    fflush(stdout);
}

#define SELFTEST_BOOL(step, value) SELFTEST_SAY(step, "bool %d", !!(value))
#define SELFTEST_FLOAT selftest_bits
#define SELFTEST_TEXT selftest_text
#define SELFTEST_INTEGER(step, value) \
    _Generic((value), unsigned long: selftest_unsigned, unsigned long long: selftest_unsigned, \
             float: selftest_bits, double: selftest_bits, default: selftest_signed)(step, value)
