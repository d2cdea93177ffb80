/* A small library for a meter's readings. Nothing in it knows about SGX. */
#ifndef READINGS_H
#define READINGS_H

#include <stddef.h>
#include <stdint.h>

uint32_t readings_checksum(const uint8_t *bytes, size_t length);

/* Writes the mean and the standard deviation as text, and returns its length. */
int readings_summary(const double *readings, size_t count, char *text, size_t room);

#endif
