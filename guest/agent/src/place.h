/* The host's files in the guest. They live on /run and cover the image's, so that a diff does not show them. */
#pragma once

#include <sys/types.h>

/* Gives NULL, or what failed. */
const char *place_file(const char *path, mode_t mode, const void *content, size_t size);
