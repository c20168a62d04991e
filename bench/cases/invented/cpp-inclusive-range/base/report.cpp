#include <gridlet.hpp>
#include <iostream>

int main() {
    const std::vector<int> sales{1, 2, 3, 4, 5, 6, 7, 8, 9};
    std::cout << gridlet::total(sales, 1, 3) << ' ' << gridlet::total(sales, 2, 4) << '\n';
}
