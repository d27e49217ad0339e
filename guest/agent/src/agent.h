#pragma once

/* PID 1 of a guest. */
_Noreturn void agent_run(void);
