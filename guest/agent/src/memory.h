/* An out-of-memory killer, for a kernel that has none. Without it the host would end the whole sandbox. */
#pragma once

#include <stdint.h>

void memory_set_limit(uint64_t bytes);
void memory_watch(void);
