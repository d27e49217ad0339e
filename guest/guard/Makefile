# scripts/build-agent builds this beside the guest agent, with the same CC.
OUT ?= target

$(OUT)/volume-guard: $(wildcard *.c *.h) Makefile
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -O2 -static -s -o $@.new $(wildcard *.c)
	mv $@.new $@
