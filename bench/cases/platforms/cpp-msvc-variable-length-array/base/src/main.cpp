#include <iostream>

#include "distance.hpp"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    std::cout << edit_distance(argv[1], argv[2]) << "\n";
}
