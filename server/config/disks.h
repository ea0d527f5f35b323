// <storage_configuration>: disks, and the policies that group them into volumes.
#pragma once

#include "server/config/config.h"
#include "storage/part/disk.h"

// Always has the disk and the policy `default`. It lives in `arena`.
MUST_CHECK int config_disk_layout(const struct config *config, struct arena *arena,
                                  struct disk_layout *out, struct error *err);
