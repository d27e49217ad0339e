package dev.glovebox.api;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** How a sandbox is kept from the host. Like every enum here, it is written in lower case in JSON. */
public enum Isolation {
    MICROVM("a virtual machine on KVM: the hardware is the boundary, then the jail"),
    GVISOR("a user-space kernel: needs no KVM, but gives up the hardware boundary, and file work is slower"),
    EMULATED("the virtual machine on an emulator: the jail is the only boundary, and it is slow; for development");

    private final String meaning;

    Isolation(String meaning) {
        this.meaning = meaning;
    }

    /** What the level is, and what it gives up. */
    public String meaning() {
        return meaning;
    }

    /** Reads one level's name, in any letter case. */
    public static Isolation parse(String text) {
        for (Isolation level : values()) {
            if (level.name().equalsIgnoreCase(text.strip())) {
                return level;
            }
        }
        throw new GloveboxException(
                ErrorCode.INVALID_ARGUMENT,
                "'%s' is not an isolation level. Use microvm, gvisor or emulated.".formatted(SafeText.line(text)));
    }

    /** Reads a list such as {@code microvm,gvisor}, most wanted first. */
    public static List<Isolation> parseList(String text) {
        return Arrays.stream(text.split(",", -1))
                .map(Isolation::parse)
                .distinct()
                .toList();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
