/* A guest's /run, which is in memory. */
#pragma once

/* Mounts it with these options. The image's folders there show empty, since its programs expect them. Gives 0 or -1. */
int run_dir_mount(const char *path, const char *options);
