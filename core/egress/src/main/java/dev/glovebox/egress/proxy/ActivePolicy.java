package dev.glovebox.egress.proxy;

import dev.glovebox.egress.registry.GuestSettings;
import dev.glovebox.egress.registry.Registries;
import dev.glovebox.policy.decision.Judge;

/** A sandbox's policies, with the registries that they stand for and the settings that follow for its guest. */
record ActivePolicy(Judge judge, Registries registries, GuestSettings guest) {}
