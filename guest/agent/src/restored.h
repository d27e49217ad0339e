#pragma once

/* Tells the processes of a restored guest that they may be copies. Call it before they are thawed. */
void restored_announce(void);
