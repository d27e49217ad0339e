package dev.glovebox.api;

/** Receives a description of each step of slow work, such as building an image. */
@FunctionalInterface
public interface Progress {
    Progress NONE = step -> {};

    void step(String description);
}
