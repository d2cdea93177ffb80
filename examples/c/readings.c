#include "readings.h"

#include <math.h>
#include <stdio.h>

static uint32_t crc_table[256];

__attribute__((constructor)) static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
        crc_table[byte] = crc;
    }
}

uint32_t readings_checksum(const uint8_t *bytes, size_t length) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; i++)
        crc = (crc >> 8) ^ crc_table[(crc ^ bytes[i]) & 0xFF];
    return ~crc;
}

int readings_summary(const double *readings, size_t count, char *text, size_t room) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += readings[i];
        squares += readings[i] * readings[i];
    }
    double mean = sum / count;
    return snprintf(text, room, "mean %.2f, deviation %.2f", mean, sqrt(squares / count - mean * mean));
}
