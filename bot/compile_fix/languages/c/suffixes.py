"""The file name suffixes of C and C++."""

CPP_SOURCES = (".cc", ".cpp", ".cxx", ".c++", ".cp", ".C")
CPP_HEADERS = (".hh", ".hpp", ".hxx", ".h++", ".H", ".inl", ".ipp", ".tcc", ".tpp")
SOURCES = (".c", *CPP_SOURCES)
HEADERS = (".h", *CPP_HEADERS)
RELATED_SUFFIXES = (  # other files that contain C or C++ code
    *(".inc", ".def", ".y", ".yy", ".ypp", ".l", ".ll", ".lpp", ".cu", ".cuh", ".ino", ".m", ".mm"),
    *(f"{suffix}.{template}" for suffix in (".h", ".hpp", ".c", ".cpp") for template in ("in", "cmake")),
)
