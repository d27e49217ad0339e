package dev.glovebox.egress;

import dev.glovebox.policy.decision.Judge;

/** A sandbox's policies, with the registries that they stand for and the settings that follow for its guest. */
record Rules(Judge judge, Registries registries, GuestSettings guest) {}
