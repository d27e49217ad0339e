# scripts/build-agent builds the addon with this file. OpenSSL keeps pointers into it, so it is never unloaded.
OUT ?= target

$(OUT)/reseed.node: reseed.c Makefile
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -O2 -fPIC -fno-stack-protector -shared -nostdlib -s \
		-Wl,-z,nodelete,-z,noseparate-code,-z,norelro,--hash-style=both -o $@ $<
