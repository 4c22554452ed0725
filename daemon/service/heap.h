#pragma once

// Keeps the C library's heap from growing over months of reconnections and reloads.
namespace spotter::daemon {

// Call it before any thread starts.
void limit_heap_arenas();

// Gives the pages of freed blocks back to the system.
void trim_heap();

}  // namespace spotter::daemon
