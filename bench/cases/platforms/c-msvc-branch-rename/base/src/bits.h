#pragma once

/* The index of the lowest set bit, or fallback if there is none. */
int find_first_bit(unsigned x, int fallback);
