#include <iomanip>
#include <iostream>
#include <string>

static std::string format_size(double bytes)
{
    return std::to_string(static_cast<long>(bytes / 1024)) + " KiB";
}

int main(int, char **argv)
{
    std::cout << std::setw(7) << format_size(std::stod(argv[1])) << "\n";
}
