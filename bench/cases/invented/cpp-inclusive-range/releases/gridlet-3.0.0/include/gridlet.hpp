#pragma once
#include <numeric>
#include <vector>

namespace gridlet {
/// Returns the sum of the cells from index `i` to index `j`, both included.
inline int fold_span(const std::vector<int>& cells, int i, int j) {
    return std::accumulate(cells.begin() + i, cells.begin() + j + 1, 0);
}
}
