package dev.glovebox.api.support;

/** The labels of a sandbox that {@code glovebox agent} made. */
public final class AgentLabels {
    /** The preset's name. A sandbox with this label gets more memory by default, and only force removes it. */
    public static final String PRESET = "glovebox.agent";

    /** The checkout that went in, on the machine that ran the command. */
    public static final String REPOSITORY = "glovebox.repository";

    /** The folder in which the agent starts, relative to the repository. It is absent for the top. */
    public static final String FOLDER = "glovebox.folder";

    private AgentLabels() {}
}
