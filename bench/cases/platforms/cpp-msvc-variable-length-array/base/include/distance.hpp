#pragma once

#include <algorithm>
#include <string>
#include <vector>

inline size_t edit_distance(const std::string &a, const std::string &b)
{
    std::vector<std::vector<size_t>> rows(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t j = 0; j <= b.size(); j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a.size(); i++) {
        auto &row = rows[i];
        auto &above = rows[i - 1];
        row[0] = i;
        for (size_t j = 1; j <= b.size(); j++)
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
    }
    return rows[a.size()][b.size()];
}
