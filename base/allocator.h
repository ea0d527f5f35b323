// What the memory accounts ask of the program's allocator.
#pragma once

// Returns the freed memory that the allocator keeps to the system. It is called now and then while
// the server nears its limit. NULL, or set before any thread starts.
extern void (*allocator_purge)(void);
// It may also replace `realloc` for data of several megabytes.
extern void *(*allocator_realloc_large)(void *memory, size_t size);
