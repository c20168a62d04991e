#pragma once
#include <numeric>
#include <vector>

namespace gridlet {
/// Returns the sum of `n` cells, starting at index `i`.
inline int total(const std::vector<int>& cells, int i, int n) {
    return std::accumulate(cells.begin() + i, cells.begin() + i + n, 0);
}
}
