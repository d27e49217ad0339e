package dev.glovebox.client;

import dev.glovebox.api.LevelReport;
import java.util.List;

/** What works on the daemon's host. */
public record DoctorReport(List<LevelReport> levels) {}
