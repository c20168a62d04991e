#pragma once

/* Calls probe until it returns nonzero. Returns the number of calls, or -1. */
int retry(int (*probe)(void), int max_attempts);
