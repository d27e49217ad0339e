/**
 * Reads images from OCI registries for the operator, through {@code dial}. No policy applies here, and no guest can
 * reach this code.
 *
 * <p>It stores nothing and checks no digest: the caller does both.
 */
package dev.glovebox.egress.oci;
