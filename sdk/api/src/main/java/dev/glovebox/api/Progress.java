package dev.glovebox.api;

/** Hears about each step of slow work, such as building an image. */
@FunctionalInterface
public interface Progress {
    Progress NONE = step -> {};

    void step(String description);
}
