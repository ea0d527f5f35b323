// Background processes that outlive the command that starts them. Each has a folder, with its
// output in output.log and its id in `pid`. It holds a lock on that file for as long as it lives,
// so an id that another process has been given since is never mistaken for it.
#pragma once
#include <sys/types.h>

#include "base/error.h"

// 0 if it is not running.
pid_t daemon_pid(const char *folder);
// Runs `arguments`, which end with NULL, in the folder.
MUST_CHECK int daemon_start(const char *folder, const char *const *arguments, struct error *err);
// Waits until it accepts connections on a loopback port. If it ends first, the error has its last
// words.
MUST_CHECK int daemon_await_port(const char *folder, uint16_t port, struct error *err);
void daemon_signal_stop(const char *folder);
MUST_CHECK int daemon_await_end(const char *folder, struct error *err);
