/**
 * The table of images, and the reading of OCI images from a registry or an archive. An image is hostile input:
 * its layers are applied to a tree in memory, and none of its names becomes a path on the host. Lock order: the
 * store's {@code adding} lock, then one of: the monitor of its map, the snapshot store's monitor, or
 * {@code ImageMaker}'s lock for unpacking.
 */
package dev.glovebox.runtime.internal.image;
